"""What masking and sampling cost for each token, on the model's vocabulary and on one of 150,000.

The larger vocabulary adds random joins of two tokens. The logits are random, so no model runs.
"""

import argparse
import json
import time

import numpy as np

from tot_lang.engines.llamacpp.masks import Masks
from tot_lang.engines.llamacpp.model_files import locate_model
from tot_lang.engines.llamacpp.native import Model
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.tokenizer import TokenInfo, Tokenizer
from tot_lang.engines.llamacpp.trie import Trie
from tot_lang.engines.llamacpp.writing import Writer
from tot_lang.engines.registry import DEFAULT_MODEL
from tot_lang.query import Grammar, Json, Prompt, Query, Regex, Text

LARGE = 150_000
REPLIES = 20
SCHEMA = {"type": "object", "properties": {"step": {"type": "string"}}, "required": ["step"]}
SHAPES = {
    "line": Text(),
    "regex": Regex(r"[a-z]+( [a-z]+)* = [0-9]+"),
    "json": Json(json.dumps(SCHEMA)),
    "grammar": Grammar('start: WORD (" " WORD)*\nWORD: /[a-z]+/'),
}


def reply(masks, shape, row, seed):
    """Seconds, and the rows of logits that it read."""
    query = Query(Prompt("x"), shape, 20, 0.8, seed)
    job, rows, start = Writer(Trie(), masks, 1000).write(Encoded((1,), "", ()), query), 0, time.perf_counter()
    try:
        [node] = next(job)
        while True:
            rows += 1
            [node] = job.send((node, row))
    except StopIteration:
        return time.perf_counter() - start, rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    model, random = Model(locate_model(parser.parse_args().model)), np.random.default_rng(0)
    own = model.tokens()
    words = [token.piece for token in own if not token.control]
    pairs = random.integers(len(words), size=(max(LARGE - len(own), 0), 2))
    print("vocabulary  shape    first reply, s  ms a token")
    for tokens in (own, own + [TokenInfo(words[a][:5] + words[b][:4]) for a, b in pairs]):
        masks = Masks(Tokenizer(tokens, model.tokenize))
        row = random.normal(-25, 4, len(tokens)).astype(np.float32)
        for name, shape in SHAPES.items():
            first, *rest = [reply(masks, shape, row, seed) for seed in range(REPLIES)]
            seconds, rows = map(sum, zip(*rest, strict=True))
            print(f"{len(tokens):>10,}  {name:<9}{first[0]:>14.2f}{1000 * seconds / rows:>12.2f}")


if __name__ == "__main__":
    main()
