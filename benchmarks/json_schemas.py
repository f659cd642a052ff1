"""How shapes do on the JSON Schema Test Suite (github.com/json-schema-org/JSON-Schema-Test-Suite).

Give it a folder of the suite's files for draft 2020-12. No model runs: an instance can be an answer if the
token mask lets it be written, with its keys in some order, and it then passes the check of a finished reply.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path

from tot_lang.lang.shapes import BadShape, compile_shape
from tot_lang.lang.spec.shared import ShapeSpec
from tot_lang.shapes.matching import fits, lower


def orders(value: object) -> Iterator[object]:
    """The value, with the keys of its objects in every order."""
    if isinstance(value, dict):
        for keys in permutations(value):
            for parts in product(*(orders(value[key]) for key in keys)):
                yield dict(zip(keys, parts, strict=True))
    elif isinstance(value, list):
        yield from map(list, product(*map(orders, value)))
    else:
        yield value


def outcome(schema: object, instance: object) -> str:
    try:
        shape, _ = compile_shape(ShapeSpec(json=json.dumps({} if schema is True else schema)), None)
    except BadShape:
        return "schema refused"
    masks = [lower(shape, bounded=bounded) for bounded in (False, True)]
    for text in (json.dumps(value, ensure_ascii=False) for value in orders(instance)):
        if any(mask.accepts(text) for mask in masks):
            return "answer" if fits(shape, text) else "misfit"
    return "masked"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    counts = {True: Counter(), False: Counter()}
    for path in sorted(parser.parse_args().folder.rglob("*.json")):
        for group in json.loads(path.read_text("utf-8")):
            for test in group["tests"]:
                found = outcome(group["schema"], test["data"])
                counts[test["valid"]][found] += 1
                if (found == "answer") != test["valid"]:
                    print(f"{path.name}: {group['description']}: {json.dumps(test['data'])[:60]}: {found}")
    for name, count in (("valid", counts[True]), ("invalid", counts[False])):
        print(f"{name}: {count['answer']} of {count.total()} can be an answer  {dict(count)}")


if __name__ == "__main__":
    main()
