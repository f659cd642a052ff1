"""The tree language. These models validate a tree, and give the JSON Schema that editors use."""

from pydantic import Field

from tot_lang.lang.spec.answer import AnswerSpec
from tot_lang.lang.spec.base import Section
from tot_lang.lang.spec.initial import InitialSpec
from tot_lang.lang.spec.reasoning import ReasoningSpec


class TreeSpec(Section):
    """A whole tree in one file."""

    initial: InitialSpec = Field(default_factory=InitialSpec)
    reasoning: ReasoningSpec = Field(default_factory=ReasoningSpec)
    answer: AnswerSpec = Field(default_factory=AnswerSpec)
