'The queries of the tree function, for LMQL. Written by `tot compile`.'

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


def as_chat(turns, begun):
    return ''.join(f"<lmql:{turn['role']}/>{turn['content']}" for turn in turns) + f'<lmql:assistant/>{begun}'


async def conclusion(model, head, tail, asserts, shown, shape, *, max_tokens=128, temperature=0.9):
    '`shape` is this, with its values filled in: regex (\\n+${indent}[^\\n]*)+\\n*[ \\t]*'
    prompt, lead = split_boundary((
        '```python\n'
        f'{shown}'
    ))
    prompt = as_chat([
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def longest_word(text):\n'
            '    """Return the longest word of a sentence."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert longest_word("we like apples") == "apples"'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def longest_word(text):\n'
            '    """Return the longest word of a sentence."""\n'
            '    return max(text.split(), key=len)'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def count_rises(numbers):\n'
            '    """Count the items that are greater than the one before them."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert count_rises([3, 5, 4, 9]) == 2'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def count_rises(numbers):\n'
            '    """Count the items that are greater than the one before them."""\n'
            '    count = 0\n'
            '    for i in range(1, len(numbers)):\n'
            '        if numbers[i] > numbers[i - 1]:\n'
            '            count += 1\n'
            '    return count'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def clip_all(values, top):\n'
            '    """Lower each value that is above the top to the top."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert clip_all((4, 9, 6), 5) == (4, 5, 5)'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def clip_all(values, top) -> tuple:\n'
            '    """Lower each value that is above the top to the top."""\n'
            '    clipped = [min(x, top) for x in values]\n'
            '    return tuple(clipped)'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            f'{head}\n'
            f'{tail}\n'
            'It must pass these tests:\n'
            f'{asserts}'
        ).rstrip('\n')},
    ], prompt)
    return await lmql_regex(prompt, pattern=f'{lead}({shape})', limit=max_tokens + 1, model=model, temperature=temperature)


async def revision(model, head, tail, asserts, shown, attempt, reason, shape, *, max_tokens=128, temperature=0.9):
    '`shape` is this, with its values filled in: regex (\\n+${indent}[^\\n]*)+\\n*[ \\t]*'
    prompt, lead = split_boundary((
        '```python\n'
        f'{shown}{attempt}\n'
        '```\n'
        f'That is wrong: {reason}\n'
        'Here is a different solution, which passes.\n'
        '```python\n'
        f'{shown}'
    ))
    prompt = as_chat([
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def longest_word(text):\n'
            '    """Return the longest word of a sentence."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert longest_word("we like apples") == "apples"'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def longest_word(text):\n'
            '    """Return the longest word of a sentence."""\n'
            '    return max(text.split(), key=len)'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def count_rises(numbers):\n'
            '    """Count the items that are greater than the one before them."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert count_rises([3, 5, 4, 9]) == 2'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def count_rises(numbers):\n'
            '    """Count the items that are greater than the one before them."""\n'
            '    count = 0\n'
            '    for i in range(1, len(numbers)):\n'
            '        if numbers[i] > numbers[i - 1]:\n'
            '            count += 1\n'
            '    return count'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def clip_all(values, top):\n'
            '    """Lower each value that is above the top to the top."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert clip_all((4, 9, 6), 5) == (4, 5, 5)'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def clip_all(values, top) -> tuple:\n'
            '    """Lower each value that is above the top to the top."""\n'
            '    clipped = [min(x, top) for x in values]\n'
            '    return tuple(clipped)'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            f'{head}\n'
            f'{tail}\n'
            'It must pass these tests:\n'
            f'{asserts}'
        ).rstrip('\n')},
    ], prompt)
    return await lmql_regex(prompt, pattern=f'{lead}({shape})', limit=max_tokens + 1, model=model, temperature=temperature)


async def explanation(model, head, tail, asserts, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def longest_word(text):\n'
            '    """Return the longest word of a sentence."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert longest_word("we like apples") == "apples"'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def longest_word(text):\n'
            '    """Return the longest word of a sentence."""\n'
            '    return max(text.split(), key=len)'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def count_rises(numbers):\n'
            '    """Count the items that are greater than the one before them."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert count_rises([3, 5, 4, 9]) == 2'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def count_rises(numbers):\n'
            '    """Count the items that are greater than the one before them."""\n'
            '    count = 0\n'
            '    for i in range(1, len(numbers)):\n'
            '        if numbers[i] > numbers[i - 1]:\n'
            '            count += 1\n'
            '    return count'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            'def clip_all(values, top):\n'
            '    """Lower each value that is above the top to the top."""\n'
            '\n'
            'It must pass these tests:\n'
            'assert clip_all((4, 9, 6), 5) == (4, 5, 5)'
        )},
        {'role': 'assistant', 'content': (
            '```python\n'
            'def clip_all(values, top) -> tuple:\n'
            '    """Lower each value that is above the top to the top."""\n'
            '    clipped = [min(x, top) for x in values]\n'
            '    return tuple(clipped)'
        )},
        {'role': 'user', 'content': (
            'Complete this Python function.\n'
            '\n'
            f'{head}\n'
            f'{tail}\n'
            'It must pass these tests:\n'
            f'{asserts}\n'
            '\n'
            f'The answer is {result}. In one sentence, the reason is:'
        )},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
