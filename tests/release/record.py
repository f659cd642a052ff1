"""Write the runs in stored/ with the tot_lang that is on PYTHONPATH: python record.py EMPTY_COPY_OF_STORED.

Those that are committed come from release 0.1.0 (487a976). They stand for what its users have on their disks,
so they are never written again. Only two paths in them are changed, to PLACE and INSTALLED.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

PLACE, INSTALLED = "/home/user/work", "/home/user/tot_lang"
TOT = [sys.executable, "-m", "tot_lang"]
CLUES = "\n".join(f"Clue {number}" for number in range(1, 11))
TESTS = ["--input", "sensitivities=0.9,0.8", "--input", "false_positive_rates=0.05,0.1"]
# The name of each run, its limit of iterations, and its command.
RUNS = {
    "game24": (2, ["game24", "2 3 4 5"]),
    "letter_count": (2, ["letter_count", "apple", "--input", "letter=p"]),
    "word_problem": (1, ["word_problem", "Tom has 7 dogs and 3 cats. How many pets does he have?"]),
    "evidence": (2, ["evidence", "--input", "prevalence=0.01", *TESTS]),
    "decision": (1, ["decision", "Which way?", "--input", "options=bus,walk", "--input", "facts=it rains"]),
    "writing": (1, ["writing", "A note of thanks"]),
    "open_question": (1, ["open_question", "Why is the sky blue?"]),
    "algebra": (1, ["algebra", "5x - 2 = 3x + 8"]),
    "physics": (2, ["physics", "A crane lifts a 200 kg load by 15 m in 20 s. What power is that, in kW?"]),
    "crossword": (1, ["crossword", CLUES]),
    "chess": (1, ["chess", "7k/8/8/8/8/8/P7/K7 w", "--input", "plies=2"]),
    "sorter": (2, ["sorter", "pear, fig, apple"]),
    "profiled": (1, ["game24", "1 2 12", "--model", "profile:profiles/no_model.yaml"]),
}


def tot(*arguments):
    done = subprocess.run([*TOT, *arguments], stdout=subprocess.PIPE, text=True)
    assert done.returncode in (0, 1), arguments
    return done.stdout


def run(name, *arguments):
    result = json.loads(tot("run", "--model", "random", *arguments, "--json", "-q"))
    Path(result["run"]).rename(f"runs/{name}")


def record_session():
    import httpx2

    command = [*TOT, "serve", "game24", "--model", "random", "--port", "0", "--runs", "sessions"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        api = httpx2.Client(base_url=server.stdout.readline().split()[-1], trust_env=False)
        body = {"tree": "game24", "inputs": {"numbers": "2 3 4 5"}, "run_on_create": False}
        session = "/api/tot/sessions/" + api.post("/api/tot/sessions", json=body).json()["session_id"]

        def post(route, **body):
            api.post(f"{session}/{route}", json=body or None).raise_for_status()
            while api.get(session).json()["state"] == "running":
                pass

        post("step")
        post("nodes/0/note", text="Look for 6 and 4.")
        post("nodes/0/thought", text="5 - 3")
        api.delete(f"{session}/nodes/0.1?reason=too+large&overrule=true").raise_for_status()
        post("step")
        post("nodes/0/resample")
        Path("read/session.json").write_text(api.get(session).text)
        server.terminate()


def record():
    Path("read").mkdir()
    for name, (iterations, command) in RUNS.items():
        run(name, *command, "--set", f"reasoning.search.max_iterations={iterations}")
    run("solved", "game24", "4 6", "--memory", "memory.sqlite")
    run("resampled", "game24", "2 3 4")
    tot("resample", "runs/resampled", "--trials", "2", "--dead", "--depths", "1", "--per-problem", "2", "-q")
    made = tot("eval", "game24", "problems.csv", "--model", "random", "--baselines", "--json", "-q")
    Path(json.loads(made)["run"]).rename("runs/eval")
    for name in ("eval", "resampled"):
        Path(f"runs/{name}/report/overview.json").rename(f"read/{name}-overview.json")
        shutil.rmtree(f"runs/{name}/report")
    record_session()
    Path("tree.json").write_text(tot("view", "runs/solved", "--json"))
    shown = {name: json.loads(tot("show", f"runs/{name}", "--json")) for name in [*RUNS, "solved"]}
    Path("read/shown.json").write_text(json.dumps(shown, separators=(",", ":")))


def hide_paths():
    import tot_lang

    paths = {str(Path.cwd()): PLACE, str(Path(tot_lang.__file__).parents[1]): INSTALLED}
    for file in list(Path().rglob("*")):
        if file.suffix in (".lock", ".pyc"):
            file.unlink()
        elif file.suffix in (".json", ".jsonl"):
            text = file.read_text()
            for real, shown in paths.items():
                text = text.replace(real, shown)
            file.write_text(text)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    record()
    hide_paths()
