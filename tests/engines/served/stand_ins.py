"""Stand-ins for the `claude` and `codex` programs, alone on PATH so that the real ones cannot run."""

import json
import sys

import pytest

_PROGRAM = """#!{python} -IS
import json, os, re, sys, time
home, name = os.path.split(__file__)
with open(home + "/plan.json") as file:
    plan = json.load(file)
prompt = sys.stdin.buffer.read().decode()
seen = dict(arguments=sys.argv[1:], prompt=prompt, folder=os.getcwd(), files=os.listdir(), pids=[os.getpid()])
seen["variables"] = list(os.environ)
if plan.get("hang"):
    import subprocess
    seen["pids"].append(subprocess.Popen([sys.executable, "-IS", "-c", "import time; time.sleep(30)"]).pid)
with open(home + "/calls.jsonl", "a") as file:
    print(json.dumps(seen), file=file)
time.sleep(30 * plan.get("hang", 0))
options = re.search("and nothing else:\\n(.*)", prompt)
text = plan.get("say", options[1] if options else "four")
if "print" in plan:
    print(plan["print"])
elif name == "claude":
    counts = dict(input_tokens=7, cache_read_input_tokens=3, output_tokens=2)
    print(json.dumps(dict(subtype="success", is_error=False, result=text, usage=counts, total_cost_usd=0.25)))
else:
    for event in (
        dict(type="error", message="Reconnecting... 1/5"),
        dict(type="item.completed", item=dict(type="agent_message", text=text)),
        dict(type="item.completed", item=dict(type="reasoning", text="Hmm")),
        dict(type="turn.completed", usage=dict(input_tokens=10, cached_input_tokens=3, output_tokens=2)),
    ):
        print(json.dumps(event))
print(plan.get("stderr", ""), file=sys.stderr)
sys.exit(plan.get("status", 0))
"""


class StandIns:
    def __init__(self, folder):
        if sys.platform == "win32":
            pytest.skip("the stand-ins are scripts with a #! line")
        self.folder = folder
        for name in ("claude", "codex"):
            (folder / name).write_text(_PROGRAM.format(python=sys.executable))
            (folder / name).chmod(0o755)
        self.plan()

    def plan(self, **plan):
        (self.folder / "plan.json").write_text(json.dumps(plan))

    def calls(self):
        log = self.folder / "calls.jsonl"
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []
