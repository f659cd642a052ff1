"""Subscription command lines. Each call is one process, in an empty folder, with its prompt on stdin."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import tempfile
from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

from tot_lang.concurrency import together
from tot_lang.engines.base import Capabilities
from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.served.anthropic import anthropic_usage
from tot_lang.engines.served.backend import ENVELOPE_BYTES, Backend, Reply, Request, finish_named, usage
from tot_lang.engines.served.engine import provider_of
from tot_lang.engines.served.retrying import Transient
from tot_lang.errors import InputError, ModelError
from tot_lang.processes import APART, kill_with_children
from tot_lang.query import Prompt

LONGEST_QUOTE = 300
_SYSTEM = "You are a language model with no tools. Reply with only what is asked for."
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
# With these it would bill a key or a cloud, and not the subscription, or send its login to a gateway.
_NOT_ITS_LOGIN = re.compile(
    r"\w*_API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_USE_\w+|(ANTHROPIC|OPENAI)_BASE_URL"
)
_PASSING = re.compile(
    r"\b(408|429|5\d\d)\b|overloaded|(rate|usage).limit|timed? ?out|connection|network|disconnected", re.I
)


class Failed(Exception):
    """The program's own account of why it has no reply."""


class Command(Backend):
    capabilities = Capabilities(frozenset(), probabilities=False, ranking=False, seeds=False)
    remarks: ClassVar[tuple[str, ...]] = ("takes no temperature and no limit on a reply's tokens.",)
    concurrency = 4
    needs_name = False
    caps_tokens = False

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        if spec.address or spec.key_env:
            raise InputError(
                f"{spec.provider} is a program with a login of its own: it takes no address or key"
            )
        # On Windows the program is a batch file, whose arguments a shell reads.
        if not re.fullmatch(r"(\w[\w.:/@\[\]-]*)?", spec.name, re.ASCII):
            raise InputError(f"{spec.name!r} is not the name of a model")
        self._program = ""

    @abstractmethod
    def arguments(self) -> list[str]: ...

    @abstractmethod
    def reply(self, output: str) -> Reply: ...

    def hazard(self) -> str:
        return "is a program that would be run with your login"

    def open(self) -> None:
        program = shutil.which(self.spec.provider)
        if program is None:
            raise ModelError(
                f"there is no program named {self.spec.provider} on PATH. Install it and log in."
            )
        self._program = os.path.abspath(program)  # noqa: PTH100 (a link must keep its name)

    async def complete(self, request: Request) -> Reply:
        async def attempt() -> Reply:
            status, output, errors = await self._run(_transcript(request.prompt).encode(errors="replace"))
            try:
                reply = self.reply(output)
                if status == 0:
                    return replace(reply, notices=(f"{self.name} {self.remarks[0].rstrip('.')}",))
                raise Transient(f"failed with status {status} after a reply: {_quoted(errors)}")
            except Failed as failure:
                said = _quoted(str(failure))
            except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
                said = _quoted(errors or output)
                if status == 0:
                    raise Transient("printed broken JSON") from None
            if status < 0 or _PASSING.search(said):
                raise Transient(f"failed with status {status}: {said}")
            raise ModelError(f"{self.name} failed with status {status}: {said}")

        return await self.retrier.run(attempt, self.spec, self.name)

    async def _run(self, prompt: bytes) -> tuple[int, str, str]:
        environment = {
            name: value for name, value in os.environ.items() if not _NOT_ITS_LOGIN.fullmatch(name)
        }
        with tempfile.TemporaryDirectory(prefix="tot-", ignore_cleanup_errors=True) as folder:
            try:
                process = await asyncio.create_subprocess_exec(
                    self._program,
                    *self.arguments(),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=folder,
                    env=environment,
                    **APART,
                )
            except OSError as error:
                raise ModelError(f"cannot run {self._program}: {error.strerror}") from None
            try:
                assert process.stdin is not None
                process.stdin.write(prompt)
                process.stdin.close()
                most = ENVELOPE_BYTES + 2 * len(prompt)  # It may repeat the prompt.
                output, errors = await together(
                    _read(pipe, most) for pipe in (process.stdout, process.stderr)
                )
                await process.wait()
            except BaseException:
                kill_with_children(process.pid)
                await process.communicate()  # Its end is not reported until its pipes are read.
                raise
        return process.returncode or 0, output.decode(errors="replace"), errors.decode(errors="replace")


class Claude(Command):
    def arguments(self) -> list[str]:
        model = ["--model", self.spec.name] if self.spec.name else []
        alone = ["--tools", "", "--strict-mcp-config", "--setting-sources=", "--no-session-persistence"]
        return ["-p", *model, "--output-format", "json", *alone, "--system-prompt", _SYSTEM]

    def reply(self, output: str) -> Reply:
        result = json.loads(output)
        if isinstance(result, list):  # With verbose output on, it prints every message.
            result = result[-1]
        if result["is_error"]:
            raise Failed(result.get("result") or result.get("errors") or result["subtype"])
        if result.get("subtype", "success") != "success" or result["result"] is None:
            raise Transient(f"broke off its reply ({result.get('subtype')!r:.40})")
        spent = anthropic_usage(result["usage"], result.get("total_cost_usd"))
        return Reply(result["result"], finish_named(result.get("stop_reason") or "stop"), spent)


class Codex(Command):
    remarks = (
        *Command.remarks,
        "has no switch for all its tools, so it runs read-only with no shell or search.",
    )

    def arguments(self) -> list[str]:
        model = ["--model", self.spec.name] if self.spec.name else []
        alone = ["--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config"]
        no_tools = ["-c", "features.shell_tool=false", "-c", "web_search=disabled"]
        return ["exec", *model, "--json", *alone, *no_tools, "-"]

    def reply(self, output: str) -> Reply:
        events = [json.loads(line) for line in output.split("\n") if line.startswith("{")]
        last = {event["type"]: event for event in events}
        if "turn.completed" not in last:  # An `error` before a completed turn was only a reconnection.
            raise Failed(
                last["turn.failed"]["error"]["message"] if "turn.failed" in last else last["error"]["message"]
            )
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        texts = [item["text"] for item in items if item["type"] == "agent_message"]
        counts = last["turn.completed"]["usage"]
        spent = usage(counts["input_tokens"], counts["output_tokens"], counts.get("cached_input_tokens"))
        if not texts:
            raise Transient("ended its turn without a reply")
        return Reply(texts[-1], "stop", spent)


async def _read(pipe: asyncio.StreamReader | None, most: int) -> bytes:
    assert pipe is not None
    try:
        await pipe.readexactly(most + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise Transient(f"printed over {most:,} bytes")


def _transcript(prompt: Prompt) -> str:
    """Always with a heading, so that no prompt begins with a slash command."""
    return "\n\n".join(f"[{turn.role}]\n{turn.content}" for turn in prompt.messages)


def _quoted(said: str) -> str:
    for name, value in os.environ.items():
        if _SECRET.search(name.upper()) and len(value) >= 8:
            said = said.replace(value, f"[{name}]")
    said = re.sub(r"\bsk-[\w*-]{8,}", "[a key]", said)
    return " ".join("".join(sign if sign.isprintable() else " " for sign in said).split())[-LONGEST_QUOTE:]


CLAUDE = provider_of(Claude)
CODEX = provider_of(Codex)
