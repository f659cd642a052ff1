"""One reply in a shape, from a back end that may enforce it, be told it, or think first."""

import zlib
from dataclasses import replace

from tot_lang.engines.segments import CHANGED_RESULT, changes_result, goes_on, lead_of
from tot_lang.engines.served import control_tokens, fitting, wording
from tot_lang.engines.served.backend import (
    Backend,
    Reply,
    Request,
    ShapeRefused,
    guess_prompt,
    guess_tokens,
    kind_of,
    total,
)
from tot_lang.engines.served.look_ahead import LookAhead
from tot_lang.query import Choice, Completion, Grammar, Json, Query, Shape, Text, split_boundary
from tot_lang.shapes.matching import check, misfit

ATTEMPTS = 3
RETRY_TEMPERATURE = 0.7
THINKING_TOKENS = 2048
DECORATION_TOKENS = 8  # For the quotes, bold marks or fence that a model puts around its answer.
LONGEST_TOKEN = 128  # In characters.
SEEDS = 2**31  # Every server takes these.


def seed_for(seed: int, purpose: str) -> int:
    """Not seed + 1, which would repeat a sibling's sample."""
    return zlib.crc32(f"{seed}/{purpose}".encode()) % SEEDS


class Asker:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.thinks = False  # Once a model is seen to think, its requests leave room for that.

    async def ask(self, request: Request) -> Reply:
        """The reply without any thinking. If the thinking left no room for it, it is asked for again."""
        roomy = self.thinks
        if roomy:
            stop = request.stop if request.shape else ()  # A stop string would cut the thinking short.
            request = replace(request, max_tokens=request.max_tokens + THINKING_TOKENS, stop=stop, top=0)
        reply = await self._ask_plainly(request)
        text = reply.text.encode(errors="replace").decode()
        text = control_tokens.restored(text) if self.backend.reads_control_tokens else text
        text, thought = fitting.without_thinking(text, enforced=request.shape is not None)
        if self.backend.caps_tokens and len(text) > (most := request.max_tokens * LONGEST_TOKEN):
            text, reply = text[:most], replace(reply, finish="length")  # The server ignored the cap.
        if not (thought or reply.thought):
            return replace(reply, text=text)
        self.thinks = True
        if not roomy and (not text.strip() or reply.finish == "length"):
            again = await self.ask(request)
            return replace(again, spent=total([reply.spent, again.spent]))
        notice = f"{self.backend.name} thinks before it replies; its thinking is paid for and left out"
        return replace(reply, text=text, top=(), logprob=None, notices=(*reply.notices, notice))

    async def write(self, query: Query, attempts: int = ATTEMPTS) -> Completion:
        check(query.shape)
        replies: list[Reply] = []
        while True:
            request = self.request(query, len(replies))
            try:
                reply = await self.ask(request)
            except ShapeRefused:
                continue
            completion = self._read(query, request, reply)
            is_open = self.backend.continues(query.prompt) and not self.thinks
            if isinstance(request.shape, Json) and completion.finish == "stop" and is_open:
                looking = LookAhead(self._ask_plainly, request, request.shape)
                completion = await looking.checked(completion)
                reply = replace(reply, spent=total([reply.spent, looking.spent]))
            replies.append(reply)
            # An enforced reply that the cap cut would be cut again.
            hopeless = request.shape is not None and reply.finish == "length"
            if (
                completion.finish != "misfit"
                or hopeless
                or len(replies) >= min(attempts, self._attempts(query))
            ):
                break
        name, kind = self.backend.name, kind_of(query.shape)
        notices = [notice for reply in replies for notice in reply.notices]
        if request.shape is None and kind != "text":
            notices.append(
                f"{name} cannot enforce a {kind} shape of this tree, so replies are checked and retried"
            )
        if completion.finish == "misfit" and not hopeless:
            notices.append(f"{name} gave a reply that did not fit its {kind} shape in {len(replies)} tries")
        spent = total(reply.spent for reply in replies)
        return replace(completion, spent=spent, notices=tuple(dict.fromkeys(notices)))

    def request(self, query: Query, attempt: int = 0) -> Request:
        shape, backend = query.shape, self.backend
        enforced = self._enforces(shape)
        told = wording.shape_in_words(shape) + (f"\n{wording.AGAIN}" if attempt else "")
        stop: tuple[str, ...] = ()
        if backend.continues(query.prompt):
            stem, lead = split_boundary(query.prompt.text)[0], lead_of(query)
            prompt = replace(query.prompt, text=stem)
            if isinstance(shape, Text):
                # A server would find such a stop in the lead; and a retry may have to get past a blank line.
                usable = (each for each in shape.stop if each and not (lead and each.startswith(lead)))
                stop = tuple(usable) if enforced or shape.goes_on or not attempt else ()
            elif not enforced:
                prompt = wording.with_instruction(prompt, told)
        else:
            prompt, lead = wording.as_chat(query.prompt, told), ""
        max_tokens = max(query.max_tokens, 1)
        if isinstance(shape, Choice):
            max_tokens = max(map(guess_tokens, shape.options)) + DECORATION_TOKENS
        return Request(
            prompt,
            max_tokens,
            max(query.temperature, RETRY_TEMPERATURE) if attempt else query.temperature,
            seed_for(query.seed, f"retry {attempt}") if attempt else query.seed % SEEDS,
            shape if enforced else None,
            lead,
            stop,
        )

    def most_tokens(self, query: Query, attempts: int = ATTEMPTS) -> int:
        tries = range(min(attempts, self._attempts(query)))
        return sum(self.most_for(self.request(query, attempt)) for attempt in tries)

    def most_for(self, request: Request) -> int:
        room = THINKING_TOKENS if self.thinks or not self.backend.caps_tokens else 0
        # An API that enforces a schema may also put it in the prompt.
        unseen = isinstance(request.shape, Json) and not self.backend.continues(request.prompt)
        schema = guess_tokens(str(request.shape)) if unseen else 0
        return guess_prompt(request.prompt) + schema + max(request.max_tokens, self.backend.least_cap) + room

    async def _ask_plainly(self, request: Request) -> Reply:
        async with self.backend.gate.turn():
            return await self.backend.complete(request)

    def _enforces(self, shape: Shape) -> bool:
        """All that a server enforces of free text is that it is not blank."""
        return self.backend.enforces(shape) and not goes_on(shape)

    def _attempts(self, query: Query) -> int:
        """Servers loosen schemas and grammars without a word, so even those are retried."""
        reliable = self._enforces(query.shape) and not isinstance(query.shape, Json | Grammar)
        return 1 if reliable else ATTEMPTS

    def _read(self, query: Query, request: Request, reply: Reply) -> Completion:
        shape, finish = query.shape, reply.finish
        text = reply.text.removeprefix(request.lead)
        cue = None if self.backend.continues(query.prompt) else wording.last_line(query.prompt)
        # A line break after a tool's result ends the line.
        is_over = goes_on(shape) and text.lstrip(" \r").startswith("\n")
        text = text if cue is None or is_over else wording.without_marks(text)
        found: str | None
        if finish != "stop":
            text = text.rstrip("\ufffd")  # The cap fell inside a character.
        if isinstance(shape, Text):
            found, stopped = fitting.free_text(shape, text, cue=cue)
            if cue is not None and query.prompt.text.endswith(" "):
                found = found.removeprefix(" ")
            if changes_result(query, found):
                return Completion(found, "misfit", reply.logprob, reason=CHANGED_RESULT)
            found, finish = found if found.strip() or shape.goes_on else None, "stop" if stopped else finish
        elif request.shape is not None:
            found = fitting.exact(shape, text)
        else:
            found = fitting.find(shape, text, cue=cue)
        if found is not None and finish != "stop" and not isinstance(shape, Text):
            if fitting.is_settled(shape, text, found, cue=cue):
                finish = "stop"
            elif isinstance(shape, Choice):  # A choice has no use for a beginning.
                found = None
        if found is None:
            reason = misfit(shape, text.strip()) if finish == "stop" else None
            return Completion(
                text, "context" if finish == "context" else "misfit", reply.logprob, reason=reason or ""
            )
        return Completion(found, finish, reply.logprob)
