"""Evals written by hand, so that a test chooses every grade."""

import html
import json
import re
from pathlib import Path

from tot_lang.analysis.ledger import Evaluation, Header, Scored


def result(number, grade, arm="tree", setting=0, **fields):
    usual = {
        "inputs": {"arg": f"question {number}"},
        "expected": "yes",
        "answer": "yes" if grade == 1 else "no",
        "status": "unverified",
        "correct": None if grade is None else grade == 1,
        "any_correct": grade == 1,
        "tokens_evaluated": 30 if arm == "tree" else 10,
    }
    return Scored(setting=setting, arm=arm, number=number, grade=grade, **usual | fields)


def results(grades, arm="tree", setting=0):
    return [result(number, grade, arm, setting) for number, grade in enumerate(grades, 1)]


def write_eval(name, scored, **fields):
    usual = {
        "tree": "mine",
        "folder": None,
        "code_hash": "",
        "data": "/data/rows.csv",
        "data_hash": "rows",
        "columns": ["arg"],
        "required": ["arg"],
        "numbers": sorted({one.number for one in scored}),
        "common": {},
        "options": {"model": "some-model"},
        "settings": [{}],
        "arms": list(dict.fromkeys(one.arm for one in scored)),
        "concurrency": 1,
    }
    folder = Path("runs", name)
    folder.mkdir(parents=True)
    lines = [json.dumps(one.model_dump()) + "\n" for one in (Header(), Evaluation(**usual | fields), *scored)]
    (folder / "study.jsonl").write_text("".join(lines), "utf-8")
    return folder


def words(markup):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", markup, flags=re.S)).split())
