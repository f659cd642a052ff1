"""answer.yaml: how an attempt becomes a result."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tot_lang.lang.spec.base import CodeName, Option, Positive, Section, Switch, Tokens, mistake
from tot_lang.lang.spec.reasoning import WritingSpec
from tot_lang.lang.spec.shared import CriterionSpec, ReviseSpec, WrapSpec


class ValidationSpec(CriterionSpec):
    """A question about the result, or a function that checks it."""

    expect: bool = True
    """The reply that lets the result pass."""
    proves: bool = False
    """Passing this `call` establishes the answer, which is then `verified`."""
    advisory: bool = False
    """Failing halves the answer's score and says why, but does not reject it."""

    @model_validator(mode="after")
    def _only_code_proves(self) -> Self:
        if self.proves and self.call is None:
            raise mistake("a question to the model cannot prove an answer", "Use proves only with call.")
        return self


class ValidationsSpec(WrapSpec):
    items: list[ValidationSpec] = []


class ExplainSpec(Section):
    prompt: str = "The answer is ${result}. In one sentence, the reason is:"
    """What follows the reasoning."""
    max_tokens: Tokens = 80
    """For the explanation."""


class RefuteSpec(Section):
    """An attempt to refute each answer that code has not proved."""

    prompt: str = "State the strongest objection to this answer."
    """Asks for the objection."""
    ask: str = "Does that objection show that the answer is wrong?"
    """A yes rejects the answer, with the objection as the reason."""
    max_tokens: Tokens = 48
    """For the objection."""


class DiscriminatorSpec(Section):
    """A check of each whole line that code has not proved."""

    ask: str = "Does each step follow from the ones before it, and the answer from the steps?"
    """The probability of yes multiplies the answer's score."""


class TournamentSpec(Section):
    """A knock-out among the leading answers, when none is proved."""

    max: Annotated[int, Field(ge=2, le=64)] = 4
    """Entrants. Each match is asked in both orders."""
    ask: str = "Which answer is better?"
    """Each match's question."""


class EvalSpec(Section):
    """How `tot eval` reads labelled rows and grades results. A search never sees it."""

    columns: dict[str, Option] = {}
    """For an input, or `answer`: the data file's name for that column."""
    grade: CodeName = None
    """From the result, `answer` and any columns or inputs that it names to a bool, or 0 to 1."""
    timeout: Annotated[Positive, Field(le=86_400)] = 30.0
    """Seconds that `grade` may take."""


class CalibrationSpec(Section):
    """Turns the confidence into a chance of being right. `tot tune` fits it."""

    slope: Annotated[float, Field(ge=0, le=100)] = 1.0
    """Multiplies the confidence's log-odds."""
    shift: Annotated[float, Field(ge=-100, le=100)] = 0.0
    """Is then added to them."""


class AnswerSpec(Section):
    """How an attempt becomes a result."""

    callback_prompt: WrapSpec = Field(default_factory=WrapSpec)
    """Asks for the conclusion. The default suffix is `Answer:`."""
    conclusion: WritingSpec = Field(default_factory=WritingSpec)
    """A world that defines `answer` replaces it."""
    callback_fn: CodeName = None
    """From the conclusion (as a value, if it is `json` or a `type`) to the result, within 30 seconds."""
    validation: ValidationsSpec = Field(default_factory=ValidationsSpec)
    """Checks of the result. With a `prefix`, a question shows it without its reasoning."""
    revise: ReviseSpec = Field(default_factory=ReviseSpec)
    """Writes a rejected conclusion again. A `choice` takes its next option."""
    refute: Annotated[RefuteSpec | None, Switch] = None
    discriminator: Annotated[DiscriminatorSpec | None, Switch] = None
    reward: CodeName = None
    """From the result to a score from 0 to 1, in place of the last thought's. With no steps, it multiplies
    the conclusion's grade."""
    choose: Literal["score", "agreement"] = "score"
    """Among unproved answers: the highest score, or the highest sum of scores over lines that agree."""
    same_by: CodeName = None
    """Two results are one answer if it gives equal values. One on which it fails agrees with none."""
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    """An unproved answer with less, once calibrated, gives `no_answer`."""
    calibration: CalibrationSpec = Field(default_factory=CalibrationSpec)
    tournament: Annotated[TournamentSpec | None, Switch] = None
    """A knock-out among the leading unproved answers, if the budget is not spent."""
    explain: ExplainSpec = Field(default_factory=ExplainSpec)
    """Asked once about the returned answer, and only with --explain."""
    eval: EvalSpec = Field(default_factory=EvalSpec)
