"""Jobs that score whole options through a trie."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tot_lang.engines.llamacpp.native import Logprobs
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.sampler import Sampler, log_total
from tot_lang.engines.llamacpp.scheduler import Routine
from tot_lang.engines.llamacpp.trie import Node, Trie, shared_length
from tot_lang.query import Completion, Spent, Weights

Tokens = tuple[int, ...]


def weigh(trie: Trie, prompt: Encoded, options: Sequence[Tokens]) -> Routine[Logprobs, Weights]:
    # What all options share, such as the space before a digit, cancels out and needs no logits.
    shared = shared_length(options)
    rests = [option[shared:] for option in options]
    scores = yield from _score(trie, prompt.tokens + options[0][:shared], rests)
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


def _score(trie: Trie, prompt: Tokens, options: Sequence[Tokens]) -> Routine[Logprobs, dict[Tokens, float]]:
    """The log-probability of each distinct option, in sorted order, so that theirs cannot matter."""
    start = trie.insert(prompt)
    followers: dict[Node, set[int]] = defaultdict(set)
    paths: dict[Tokens, list[Node]] = {}
    for option in sorted(set(options)):
        path = paths[option] = [start]
        for token in option:
            followers[path[-1]].add(token)
            path.append(trie.extend(path[-1], [token]))
    ends = {path[-1] for path in paths.values()}
    going: dict[tuple[Node, int], float] = {}
    stopping: dict[Node, float] = {}
    for count in range(len(followers)):
        node, row = yield () if count else list(followers)
        going.update({(node, token): float(row[token]) for token in followers[node]})
        if node in ends:  # 1 beside 10: the shorter option must also not go on.
            stopping[node] = log_total(np.delete(row, list(followers[node])))
    return {
        option: sum(going[step] for step in zip(path, option, strict=False)) + stopping.get(path[-1], 0.0)
        for option, path in paths.items()
    }
