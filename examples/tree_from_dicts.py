"""A tree written as dicts, with a typed conclusion that code proves. Give a model's name as an argument."""

import sys

from tot_lang import TreeOfThoughts, Verdict


def is_factor(result: int, number: int) -> Verdict:
    if not 1 < result < number:
        return Verdict(False, f"it must be above 1 and below {number}")
    quotient, left = divmod(number, result)
    return Verdict(left == 0, f"{number} = {result} * {quotient} + {left}")


with TreeOfThoughts(
    initial={"inputs": {"number": int}, "prompt": "Name a factor of ${number}, other than 1 and itself."},
    reasoning={"steps": [], "search": {"branches": 4, "temperature": 1.0, "max_iterations": 30}},
    answer={
        "conclusion": {"regex": "[0-9]{1,2}"},
        "callback_fn": int,
        "validation": {"items": [{"call": is_factor, "proves": True}]},
        "revise": {"max": 1},
    },
    model=sys.argv[1] if sys.argv[1:] else None,
    runs=None,
) as factor:
    result = factor(91)
print(result.status, result.answer, result.evidence)
