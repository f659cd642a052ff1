import pytest

from tests.scripted import Scripted, in_turn, search
from tot_lang import Verdict

ONE_LINE = {"search": {"branches": 1, "width": 1}}


def approving(*texts):
    return Scripted(in_turn(*texts), lambda prompt: 9 if "Rat" in prompt[-60:] or "digit" in prompt else 1.0)


def test_every_question_follows_its_thought():
    engine = approving("a", "42")
    reasoning = {
        "graded": {"items": ["Good."]},
        "vital": {"items": ["Fine?"]},
        "stopping": {"suffix": "Done? "},
    }
    search(
        engine, reasoning | ONE_LINE, {"validation": {"items": ["Is ${result} right?"]}}, {"prefix": "P: "}
    )
    assert engine.prompts() == [
        "P: problem\n",
        "P: problem\na\nQuestion: Fine?\nYes or no:",
        "P: problem\na\nRate from 1 (false) to 9 (true): Good.\nRating:",
        "P: problem\na\nDone?\nYes or no:",
        "P: problem\na\nAnswer:",
        "P: problem\na\nAnswer: 42\nQuestion: Is 42 right?\nYes or no:",
    ]


def test_a_users_prefix_is_never_moved():
    engine = approving("a", "42")
    reasoning = {"steps": [{}], "vital": {"prefix": "Read <", "suffix": ">. ", "items": ["Fine?"]}}
    answer = {
        "callback_prompt": {"prefix": "Given: ", "suffix": "\nSo: "},
        "validation": {"prefix": "About `", "suffix": "`: ", "items": ["Below $arg?"]},
    }
    search(engine, reasoning | ONE_LINE, answer, argument="20")
    assert engine.prompts()[1:] == [
        "Read <20\na\n>. Fine?\nYes or no:",
        "Given: 20\na\nSo: ",
        "About `42`: Below 20?\nYes or no:",
    ]


INITIAL = {
    "preamble": "Be brief.",
    "prepare": lambda arg: {"loud": arg.upper()},
    "prompt": "Q: ${loud}",
    "examples": [{"inputs": {"arg": "one"}, "thoughts": ["p", "q"], "answer": 1}],
}
STEPS = {"steps": [{"prompt": "First:"}, {"prompt": "Then ", "after": ".\n"}]} | ONE_LINE


def test_examples_are_laid_out_like_the_problem():
    engine = approving("x", "y", "2")
    search(engine, STEPS, initial=INITIAL, argument="two")
    assert engine.prompts()[-1] == (
        "Be brief.\n\nQ: ONE\nFirst: p\nThen q.\nAnswer: 1\n\nQ: TWO\nFirst: x\nThen y.\nAnswer:"
    )


def test_a_chat_has_turns_and_its_judges_share_them():
    engine = approving("x", "y", "2")
    search(engine, STEPS | {"vital": {"items": ["Fine?"]}}, initial=INITIAL | {"chat": True}, argument="two")
    thought, judge = (query.prompt for query in engine.queries[:2])
    assert [(message.role, message.content) for message in thought.messages] == [
        ("system", "Be brief."),
        ("user", "Q: ONE"),
        ("assistant", "First: p\nThen q.\nAnswer: 1"),
        ("user", "Q: TWO"),
    ]
    assert thought.text == "First:"
    assert judge.messages[:4] == thought.messages
    assert [message.content for message in judge.messages[4:]] == [
        "First: x",
        "Question: Fine?\nAnswer yes or no.",
    ]


def test_history_can_be_hidden_from_a_thought():
    engine = approving("x", "y", "2")
    search(engine, {"steps": [{}, {"history": False, "prompt": "After ${thought}:"}]} | ONE_LINE)
    assert engine.prompts()[1:] == ["problem\nAfter x:", "problem\nx\nAfter x: y\nAnswer:"]


@pytest.mark.parametrize(
    ("prompt", "revision"),
    [
        ("No: ${reason}", "problem\nAnswer: one\nNo: odd\nAnswer: three\nNo: odd\nAnswer:"),
        ("${attempt} is ${reason}.", "problem\none is odd.\nthree is odd.\nAnswer:"),
    ],
)
def test_a_revision_shows_each_attempt_once(prompt, revision):
    engine = approving("one", "three", "two")
    answer = {
        "validation": {"items": [lambda result: Verdict(result == "two", "odd")]},
        "revise": {"max": 2, "prompt": prompt},
    }
    search(engine, {"steps": []} | ONE_LINE, answer)
    assert engine.prompts()[-1] == revision


def test_what_a_model_writes_is_never_a_template():
    engine = approving("${arg} $$ {0}", "done")
    search(engine, {"steps": [{}], "vital": {"items": ["${thought}?"]}} | ONE_LINE)
    assert engine.prompts()[1] == "problem\n${arg} $$ {0}\nQuestion: ${arg} $$ {0}?\nYes or no:"
