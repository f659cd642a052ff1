'The queries of the tree letter_count, for LMQL. Written by `tot compile`.'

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


def opening(word, letter):
    return (
        'Go through "level" letter by letter and count each "e".\n'
        'Is l the letter e? no, 0 so far\n'
        'Is e the letter e? yes, 1 so far\n'
        'Is v the letter e? no, 1 so far\n'
        'Is e the letter e? yes, 2 so far\n'
        'Is l the letter e? no, 2 so far\n'
        'The count is 2\n'
        '\n'
        'Go through "plum" letter by letter and count each "a".\n'
        'Is p the letter a? no, 0 so far\n'
        'Is l the letter a? no, 0 so far\n'
        'Is u the letter a? no, 0 so far\n'
        'Is m the letter a? no, 0 so far\n'
        'The count is 0\n'
        '\n'
        f'Go through "{word}" letter by letter and count each "{letter}".'
    )


async def first_thought(model, word, letter, state_next):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'Is {state_next} the letter {letter}? '
    ))
    return await choose(model, prompt, lead, ['yes', 'no'])


async def thought(model, word, letter, reasoning, state_next):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'Is {state_next} the letter {letter}? '
    ))
    return await choose(model, prompt, lead, ['yes', 'no'])


async def conclusion(model, word, letter, reasoning, *, max_tokens=4, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        'The count is '
    ))
    return await lmql_regex(prompt, pattern=lead + '(-?(0|[1-9][0-9]*))', limit=max_tokens + 1, model=model, temperature=temperature)


async def revision(model, word, letter, reasoning, attempt, reason, *, max_tokens=4, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The count is {attempt}\n'
        f'That is wrong: {reason}\n'
        'The count is '
    ))
    return await lmql_regex(prompt, pattern=lead + '(-?(0|[1-9][0-9]*))', limit=max_tokens + 1, model=model, temperature=temperature)


async def revision_2(model, word, letter, reasoning, attempt, reason, attempt_2, reason_2, *, max_tokens=4, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The count is {attempt}\n'
        f'That is wrong: {reason}\n'
        f'The count is {attempt_2}\n'
        f'That is wrong: {reason_2}\n'
        'The count is '
    ))
    return await lmql_regex(prompt, pattern=lead + '(-?(0|[1-9][0-9]*))', limit=max_tokens + 1, model=model, temperature=temperature)


async def explanation(model, word, letter, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
