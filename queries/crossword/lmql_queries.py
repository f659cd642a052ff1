'The queries of the tree crossword, for LMQL. Written by `tot compile`.'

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


def opening():
    return (
        'Crossword clues and their answers.\n'
        '\n'
        'Clue: A young horse\n'
        'Answer: foal\n'
        'Clue: To wander; to rove\n'
        'Answer: roam\n'
        'Clue: More tidy\n'
        'Answer: neater\n'
        'Clue: One who sings\n'
        'Answer: singer\n'
        'Clue: A Scottish lake\n'
        'Answer: loch\n'
        'Clue: Baked slowly in an oven\n'
        'Answer: roasted\n'
        'Clue: Birds of prey\n'
        'Answer: hawks'
    )


async def first_thought(model, state_clue, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'Clue: {state_clue}\n'
        'Answer:'
    ))
    if moves is not None:
        return await make_move(model, prompt, lead, moves, max_tokens, temperature)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def thought(model, state_clue, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'Clue: {state_clue}\n'
        'Answer:'
    ))
    if moves is not None:
        return await make_move(model, prompt, lead, moves, max_tokens, temperature)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def explanation(model, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
