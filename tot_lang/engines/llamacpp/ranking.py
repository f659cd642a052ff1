"""Jobs that score whole options through a trie."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from tot_lang.engines.llamacpp.native import Logprobs
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.sampler import Sampler, log_total
from tot_lang.engines.llamacpp.scheduler import Routine
from tot_lang.engines.llamacpp.trie import Node, Trie, shared_length
from tot_lang.query import Completion, Spent, Weights

Tokens = tuple[int, ...]


def weigh(
    trie: Trie, prompt: Encoded, options: Sequence[Tokens], negligible: float = 0.0
) -> Routine[Logprobs, Weights]:
    # What all options share, such as the space before a digit, cancels out and needs no logits.
    shared = shared_length(options)
    rests = [option[shared:] for option in options]
    scores = yield from _score(trie, prompt.tokens + options[0][:shared], rests, negligible)
    total = log_total(np.array(list(scores.values())))
    copies = Counter(rests)
    probabilities = tuple(float(np.exp(scores[rest] - total)) / copies[rest] for rest in rests)
    return Weights(probabilities, Spent(requested(prompt, options)), notices=prompt.notices)


def choose(
    trie: Trie, prompt: Encoded, options: Sequence[Tokens], texts: Sequence[str], sampler: Sampler
) -> Routine[Logprobs, Completion]:
    scores = yield from _score(trie, prompt.tokens, options)
    chosen = list(scores)[next(sampler.draws(np.array(list(scores.values()))))]
    spent = Spent(requested(prompt, options), generated=len(chosen))
    mean = scores[chosen] / max(len(chosen), 1)
    return Completion(texts[options.index(chosen)], "stop", mean, spent, notices=prompt.notices)


def requested(prompt: Encoded, options: Sequence[Tokens]) -> int:
    return len(prompt.tokens) + sum(map(len, options))


def _score(
    trie: Trie, prompt: Tokens, options: Sequence[Tokens], negligible: float = 0.0
) -> Routine[Logprobs, dict[Tokens, float]]:
    """The log-probability of each distinct option, in sorted order, so that theirs cannot matter."""
    ways = _Ways(trie, trie.insert(prompt), sorted(set(options)))
    while nodes := ways.worth_running(negligible):
        for count in range(len(nodes)):
            node, row = yield () if count else nodes
            ways.note(node, row)
    return ways.scores()


class _Ways:
    """The options' paths through the trie, and what is known of their probabilities so far."""

    def __init__(self, trie: Trie, start: Node, options: Sequence[Tokens]) -> None:
        self._paths = {option: [start] for option in options}
        self._followers: dict[Node, set[int]] = defaultdict(set)
        for option, path in self._paths.items():
            for token in option:
                self._followers[path[-1]].add(token)
                path.append(trie.extend(path[-1], [token]))
        self._ends = {path[-1] for path in self._paths.values()}
        self._going: dict[Node, dict[int, float]] = {}
        self._stopping: dict[Node, float] = {}

    def note(self, node: Node, row: Logprobs) -> None:
        self._going[node] = {token: float(row[token]) for token in self._followers[node]}
        if node in self._ends:  # 1 beside 10: the shorter option must also not go on.
            self._stopping[node] = log_total(np.delete(row, list(self._followers[node])))

    def worth_running(self, negligible: float) -> list[Node]:
        """All at once; or for each option that may still matter, the nodes as far as its next fork."""
        if not negligible:
            return [node for node in self._followers if node not in self._going]
        progress = [self._progress(option) for option in self._paths]
        least = max(bound for bound, _ in progress) + math.log(negligible)
        nodes: dict[Node, None] = {}
        for rest in (rest for bound, rest in progress if bound >= least):
            for node in rest:
                nodes[node] = None
                if len(self._followers[node]) > 1:
                    break
        return list(nodes)

    def scores(self) -> dict[Tokens, float]:
        """Options that were left at one node share its probability evenly."""
        progress = {option: self._progress(option) for option in self._paths}
        left_at = Counter(rest[0] for _, rest in progress.values() if rest)
        return {
            option: bound - math.log(left_at[rest[0]]) if rest else bound
            for option, (bound, rest) in progress.items()
        }

    def _progress(self, option: Tokens) -> tuple[float, list[Node]]:
        """The most that the option's log-probability can be, and the nodes that it still needs."""
        path = self._paths[option]
        known = zip(takewhile(self._going.__contains__, path), option, strict=False)
        bound = sum(self._going[node][token] for node, token in known) + self._stopping.get(path[-1], 0.0)
        return bound, [node for node in path if node in self._followers and node not in self._going]
