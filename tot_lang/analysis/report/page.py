"""The report as one page that needs no network and runs no script."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tot_lang.analysis.report import plots
from tot_lang.analysis.report.overview import Facts
from tot_lang.analysis.statistics import with_interval
from tot_lang.events import worded


def page(facts: Facts) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("page.html")
    return template.render(overview=facts.overview, plots=plots, with_interval=with_interval, worded=worded)
