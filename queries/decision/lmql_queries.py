'The queries of the tree decision, for LMQL. Written by `tot compile`.'

import re

import lmql


def split_boundary(text: str) -> tuple[str, str]:
    """Split a prompt's text into what the model reads and the space that must open its reply.

    Tokenizers attach a space to the word after it, so `Answer:` and `Answer: ` both become
    `Answer:` and a space. After a line break, an opening bracket, a quote or a sign there is none.
    """
    stem = text.rstrip(" ")
    if not stem or stem[-1] in "\n\t":
        return text, ""
    wants_space = stem != text or stem[-1] in ":;,.?!=" or (stem[-1].isascii() and stem[-1].isalnum())
    return stem, " " if wants_space else ""


def as_line(text):
    return text if not text or text.endswith('\n') else text + '\n'


def pattern_of(compiled):
    flags = ''.join(letter for letter in 'isx' if compiled.flags & re.RegexFlag[letter.upper()])
    return f'(?{flags}:{compiled.pattern})'


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


@lmql.query
async def lmql_regex(prompt, pattern, limit):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit
    return REPLY
    '''


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


async def choose(model, prompt, lead, options):
    [scores] = await lmql_choice(prompt, options=[lead + option for option in options], model=model)
    return scores


async def make_move(model, prompt, lead, moves, max_tokens, temperature):
    """`moves` is what the world gave: a list or a compiled pattern."""
    if isinstance(moves, re.Pattern):
        pattern = lead + pattern_of(moves)
        return await lmql_regex(prompt, pattern=pattern, limit=max_tokens + 1, model=model, temperature=temperature)
    if isinstance(moves, dict):
        raise NotImplementedError('LMQL needs a schema as a regex, and only a run knows this one')
    return await choose(model, prompt, lead, moves)


def opening(question):
    return (
        'An advocate argues for each option, and a skeptic checks it against each fact.\n'
        '\n'
        'Question: How should I get to the airport?\n'
        'Option: Cycle there\n'
        'Advocate: It costs nothing and I choose when to leave.\n'
        'Fact: I have two heavy suitcases.\n'
        'Skeptic: For "Cycle there", this fact is bad\n'
        'Fact: I want to spend little.\n'
        'Skeptic: For "Take a taxi", this fact is bad\n'
        'Fact: I want to spend little.\n'
        'Skeptic: For "Cycle there", this fact is good\n'
        'Assumption: "Cycle there" is right only if the luggage can be sent ahead.\n'
        '\n'
        'Question: Which pet should we get?\n'
        'Option: A cat\n'
        'Advocate: A cat is content indoors and needs no walks.\n'
        'Fact: We live in a small flat.\n'
        'Skeptic: For "A cat", this fact is good\n'
        'Fact: Our car is blue.\n'
        'Skeptic: For "A large dog", this fact is irrelevant\n'
        'Fact: We live in a small flat.\n'
        'Skeptic: For "A large dog", this fact is bad\n'
        'Fact: We love long walks.\n'
        'Skeptic: For "A large dog", this fact is good\n'
        'Assumption: "A cat" is right only if nobody in the house is allergic to fur.\n'
        '\n'
        f'Question: {question}'
    )


async def first_thought(model, question, state_cue, moves, *, max_tokens=40, temperature=0.0):
    prompt, lead = split_boundary(opening(question) + (
        '\n'
        f'{state_cue}'
    ))
    if moves is not None:
        return await make_move(model, prompt, lead, moves, max_tokens, temperature)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def thought(model, question, state_cue, moves, *, max_tokens=40, temperature=0.0):
    prompt, lead = split_boundary(opening(question) + (
        '\n'
        f'{state_cue}'
    ))
    if moves is not None:
        return await make_move(model, prompt, lead, moves, max_tokens, temperature)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def explanation(model, question, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(question) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
