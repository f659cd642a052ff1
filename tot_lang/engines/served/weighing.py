"""Weights for options, by the best means that a back end has.

In order: exact scores of whole options; the likeliest first tokens, for one-token answers or for the
letters of a list; votes.
"""

import math
import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tot_lang.concurrency import together
from tot_lang.engines.served import wording
from tot_lang.engines.served.asking import Asker, seed_for
from tot_lang.engines.served.backend import Reply, Request, Scores, guess_prompt, guess_tokens, total
from tot_lang.engines.served.fitting import option_named
from tot_lang.query import Choice, Prompt, Query, Spent, Weights, split_boundary
from tot_lang.shapes.options import allowing_for_prior, prior_query

TOP_TOKENS = 20  # The most that OpenAI, Ollama and vLLM report.
LEAST_MASS = 0.01  # With less than this on the options, the model was about to write something else.
VOTE_TEMPERATURE = 1.0
BALLOT_LENGTH = 5
UNRANKED = 1e-6  # An option that a list left out is unlikely, but a search may still come to it.
_ONE_TOKEN = re.compile(r"[A-Za-z0-9]|(?i:yes|no|true|false)")
_BALLOT = re.compile(r"\d{1,6}(\s*[,>]?\s*\b\d{1,6})*")

Shares = dict[str, float]


async def score(asker: Asker, query: Query, options: Sequence[str]) -> Scores:
    stem, lead = split_boundary(query.prompt.text)
    async with asker.backend.gate.turn():
        return await asker.backend.score(replace(query.prompt, text=stem), [lead + each for each in options])


def softmax(logprobs: Sequence[float], temperature: float = 1.0) -> list[float]:
    best = max(logprobs)
    shares = [math.exp((logprob - best) / temperature) for logprob in logprobs]
    return [share / sum(shares) for share in shares]


@dataclass
class Weighing:
    """One call of `weigh`, with all that it spends."""

    asker: Asker
    query: Query
    options: Sequence[str]
    spent: list[Spent] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    async def weights(self) -> Weights:
        if self.asker.backend.scores(self.query.prompt):  # Otherwise the model picks from a list.
            return await allowing_for_prior(lambda query: self._of(query)._plain_weights(), self.query)
        return await self._plain_weights()

    def _of(self, query: Query) -> "Weighing":
        return Weighing(self.asker, query, self.options)

    async def _plain_weights(self) -> Weights:
        copies = Counter(self.options)
        shares = await self._shares(sorted(copies))  # Sorted, so that their order cannot matter.
        whole = sum(shares.values())
        if not whole:
            self._notice("gave no usable answer to a question, which was left without a score")
        each = (shares.get(option, 0) / whole / copies[option] for option in self.options) if whole else ()
        return Weights(tuple(each), total(self.spent), notices=tuple(dict.fromkeys(self.notices)))

    def most_tokens(self) -> int:
        backend, options = self.asker.backend, sorted(set(self.options))
        if backend.scores(self.query.prompt):
            prompts = [query.prompt for query in (self.query, prior_query(self.query)) if query]
            written = sum(guess_tokens(f" {each}") for each in self.options)
            return sum(guess_prompt(prompt) + written for prompt in prompts)
        if _are_short(options):
            return (backend.spec.votes + 2 * self._reads_tokens) * self.asker.most_tokens(self.query, 1)
        lists = 0
        if self._reads_tokens:
            # Each round of lists has a twentieth of the options of the one before.
            longest = sorted(options, key=guess_tokens)[-TOP_TOKENS:]
            count = math.ceil(len(options) / (TOP_TOKENS - 1)) + 2 * (len(options) > TOP_TOKENS)
            lists = count * self.asker.most_for(self._lettered(longest))
        return lists + backend.spec.votes * self.asker.most_for(self._ballot(options, 0))

    @property
    def _reads_tokens(self) -> bool:
        return self.asker.backend.gives_probabilities and not self.asker.thinks

    async def _shares(self, options: list[str]) -> Shares:
        if len(options) == 1:
            return {options[0]: 1.0}
        if self.asker.backend.scores(self.query.prompt):
            scores = await score(self.asker, self.query, options)
            self.spent.append(scores.spent)
            return dict(zip(options, softmax(scores.logprobs), strict=True))
        short = _are_short(options)
        if not short:
            self._notice("cannot score whole options, so it picks from a list of them")
        if self._reads_tokens and (shares := await (self._direct if short else self._by_letters)(options)):
            return shares
        self._notice(
            f"gave no probabilities for a question, so it voted {self.asker.backend.spec.votes} times"
        )
        return await (self._votes if short else self._ballots)(options)

    async def _direct(self, options: Sequence[str]) -> Shares:
        request = replace(self.asker.request(self.query), shape=None, max_tokens=1, top=TOP_TOKENS)
        if not self.asker.backend.continues(self.query.prompt):
            return _if_enough(_mass(await self._first_tokens(request), options))
        stem, lead = split_boundary(self.query.prompt.text)
        top = await self._first_tokens(replace(request, prompt=replace(self.query.prompt, text=stem)))
        shares = _mass(top, options)
        # Most tokenizers keep a digit apart from the space before it.
        space = sum(share for token, share in top if lead and token == lead)
        if space > sum(shares.values()) and any(option.isdigit() for option in options):
            after = await self._first_tokens(
                replace(request, prompt=replace(self.query.prompt, text=stem + lead))
            )
            shares = _mass([*top, *((token, space * share) for token, share in after)], options)
        return _if_enough(shares)

    async def _by_letters(self, options: Sequence[str]) -> Shares:
        if len(options) > TOP_TOKENS:
            return await self._in_heats(options)
        letters = string.ascii_uppercase[: len(options)]
        top = await self._first_tokens(self._lettered(options))
        shares = _if_enough(_mass([each for each in top if each[0].isupper()], letters))
        return shares and {
            option: shares.get(at, UNRANKED) for at, option in zip(letters, options, strict=True)
        }

    async def _in_heats(self, options: Sequence[str]) -> Shares:
        """Each list's winner meets the others', and the rest keep their distance behind their winner."""
        count = math.ceil(len(options) / TOP_TOKENS)
        heats = await together(self._by_letters(options[start::count]) for start in range(count))
        if not all(heats):
            return {}
        winners = [max(heat, key=heat.__getitem__) for heat in heats]
        final = await self._by_letters(winners)
        return final and {
            option: share / heat[winner] * final[winner]
            for heat, winner in zip(heats, winners, strict=True)
            for option, share in heat.items()
        }

    async def _votes(self, options: Sequence[str]) -> Shares:
        vote = replace(self.query, shape=Choice(tuple(options)), temperature=VOTE_TEMPERATURE)
        seeds = (seed_for(vote.seed, f"vote {at}") for at in range(self.asker.backend.spec.votes))
        replies = await together(self.asker.write(replace(vote, seed=seed), attempts=1) for seed in seeds)
        self.spent += [reply.spent for reply in replies]
        return self._counted([{reply.text: 1.0} for reply in replies if reply.finish == "stop"])

    async def _ballots(self, options: Sequence[str]) -> Shares:
        requests = (self._ballot(options, at) for at in range(self.asker.backend.spec.votes))
        ballots = []
        for reply in await together(map(self._ask, requests)):
            line = reply.text.strip().rpartition("\n")[2].strip(" .*`[]")
            if reply.finish != "stop" and not reply.text.rstrip(" ").endswith("\n"):
                line = re.sub(r"[\s,>]*\d*[\s,>]*\Z", "", line)  # The cap may have made 1 of 12.
            numbers = [int(number) for number in re.findall(r"\d+", line)] if _BALLOT.fullmatch(line) else []
            if ranked := [
                options[number - 1] for number in dict.fromkeys(numbers) if 0 < number <= len(options)
            ]:
                ballots.append({option: 0.5**place for place, option in enumerate(ranked[:BALLOT_LENGTH])})
        shares = self._counted(ballots)
        return shares and dict.fromkeys(options, UNRANKED) | shares

    def _counted(self, ballots: Sequence[Shares]) -> Shares:
        if 0 < len(ballots) < self.asker.backend.spec.votes:
            self._notice("gave votes that named no option, and those were not counted")
        shares: Shares = {}
        for ballot in ballots:
            for option, share in ballot.items():
                shares[option] = shares.get(option, 0) + share
        return shares

    def _lettered(self, options: Sequence[str]) -> Request:
        letters = string.ascii_uppercase[: len(options)]
        words = wording.listed(letters, options, "Reply with only the letter of the best candidate.")
        return Request(self._asked(words), 1, top=TOP_TOKENS)

    def _ballot(self, options: Sequence[str], vote: int) -> Request:
        numbers = [str(number) for number in range(1, len(options) + 1)]
        ask = f"Reply with only the numbers of the best candidates (up to {BALLOT_LENGTH}), best first: 2, 1"
        seed = seed_for(self.query.seed, f"vote {vote}")
        return Request(
            self._asked(wording.listed(numbers, options, ask)), 6 * BALLOT_LENGTH, VOTE_TEMPERATURE, seed
        )

    def _asked(self, words: str) -> Prompt:
        return wording.as_chat(self.query.prompt, words)

    async def _first_tokens(self, request: Request) -> list[tuple[str, float]]:
        # At temperature 1 it does not matter whether a server reports probabilities before or after it.
        reply = await self._ask(
            replace(request, temperature=1.0, seed=seed_for(self.query.seed, "first token"))
        )
        if reply.top and max(reply.top, key=lambda each: each[1])[0].lstrip().startswith("<"):
            return []  # It was about to think, and the tokens beside that one are no verdict.
        return [(token, math.exp(min(logprob, 0))) for token, logprob in reply.top if math.isfinite(logprob)]

    async def _ask(self, request: Request) -> Reply:
        reply = await self.asker.ask(request)
        self.spent.append(reply.spent)
        self.notices += reply.notices
        return reply

    def _notice(self, words: str) -> None:
        self.notices.append(f"{self.asker.backend.name} {words}")


def _are_short(options: Sequence[str]) -> bool:
    return all(_ONE_TOKEN.fullmatch(option) for option in options)


def _mass(top: Sequence[tuple[str, float]], options: Sequence[str]) -> Shares:
    shares: Shares = {}
    for token, share in top:
        if (option := option_named(tuple(options), token.strip())) is not None:
            shares[option] = shares.get(option, 0) + share
    return shares


def _if_enough(shares: Shares) -> Shares:
    return shares if sum(shares.values()) >= LEAST_MASS else {}
