"""The built-in kinds of step."""

from typing import Any

from tot_lang.lang.spec.reasoning import ActionSpec

BUILT_IN: dict[str, dict[str, Any]] = {
    "next_step": {"prompt": "Next step:", "max_tokens": 40},
    "remaining_steps": {"prompt": "In full:", "stop": ["\n\n"], "max_tokens": 96, "concludes": True},
    "sub_question": {
        "prompt": "Sub-question:",
        # It opens like a question, so that a small model reaches the question mark.
        "regex": r"(What|Which|How|Why|Who|When|Where) [^\n?.]+\?\nSub-answer: [^\n]+",
        "max_tokens": 64,
    },
    "rephrase": {"prompt": "In other words, the question is:", "max_tokens": 48, "when": "first"},
    "another_method": {"prompt": "Another way to see it:", "max_tokens": 48, "when": "later"},
    "summary": {"prompt": "To sum up:", "max_tokens": 48, "when": "later", "concludes": True},
}
_SHAPES = {"regex", "choice", "json_schema", "type", "grammar", "stop"}


def with_defaults(spec: ActionSpec) -> ActionSpec:
    """A built-in action's settings, under those that the tree gives. Any shape replaces its shape."""
    given = spec.model_fields_set | (_SHAPES if spec.model_fields_set & _SHAPES else set())
    return spec.model_copy(update={k: v for k, v in BUILT_IN.get(spec.name, {}).items() if k not in given})
