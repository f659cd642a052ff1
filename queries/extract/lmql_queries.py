'The queries of the tree extract, for LMQL. Written by `tot compile`.'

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


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


def opening(guide, text):
    return (
        f"{guide}Each JSON object has only the fields that its text states, in the text's own words and order.\n"
        '\n'
        'Text: Send two boxes of blue pens to Maria Lopez by Friday\n'
        'JSON: {"quantity": "two", "color": "blue", "product": "pens", "recipient": "Maria Lopez", "deadline": "Friday"}\n'
        '\n'
        'Text: Could you put on something by Nina Simone?\n'
        'JSON: {"artist": "Nina Simone"}\n'
        '\n'
        "Text: We are hiring a night nurse at St Anne's Hospital, with at least 3 years behind her.\n"
        'JSON: {"job_title": "night nurse", "employer": "St Anne\'s Hospital", "years_of_experience": 3}\n'
        '\n'
        f'Text: {text}'
    )


async def conclusion(model, guide, text, shape, *, max_tokens=256, temperature=0.0):
    '`shape` is this, with its values filled in: JSON of the schema ${shape}'
    prompt, lead = split_boundary(opening(guide, text) + (
        '\n'
        'JSON:'
    ))
    raise NotImplementedError('LMQL needs a schema as a regex, and only a run knows this one')


async def explanation(model, guide, text, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(guide, text) + (
        '\n'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
