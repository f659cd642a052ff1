'The queries of the tree writing, for LMQL. Written by `tot compile`.'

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
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


def as_chat(turns, begun):
    return ''.join(f"<lmql:{turn['role']}/>{turn['content']}" for turn in turns) + f'<lmql:assistant/>{begun}'


async def choose(model, prompt, lead, options):
    [scores] = await lmql_choice(prompt, options=[lead + option for option in options], model=model)
    return scores


async def step_1(model, task, *, max_tokens=60, temperature=0.8):
    prompt, lead = split_boundary('Plan: ')
    prompt = as_chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': f'{task}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def step_2(model, task, reasoning, *, max_tokens=220, temperature=0.8):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'Passage: '
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': f'{task}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def first_graded_0(model, task, vote_candidates, options):
    '`options` is this, with its values filled in: ${vote.letters}'
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': (
            f'{task}\n'
            '\n'
            'Candidates:\n'
            f'{vote_candidates}\n'
            'Question: Which one serves the task best?\n'
            'Answer with one letter.'
        )},
    ], prompt)
    return await choose(model, prompt, lead, options)


async def graded_0(model, task, reasoning, vote_candidates, options):
    '`options` is this, with its values filled in: ${vote.letters}'
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': f'{task}'.rstrip('\n')},
        {'role': 'assistant', 'content': f'{reasoning}'.rstrip('\n')},
        {'role': 'user', 'content': (
            'Candidates:\n'
            f'{vote_candidates}\n'
            'Question: Which one serves the task best?\n'
            'Answer with one letter.'
        )},
    ], prompt)
    return await choose(model, prompt, lead, options)


async def explanation(model, task, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': f'{task}'.rstrip('\n')},
        {'role': 'assistant', 'content': f'{reasoning}'.rstrip('\n')},
        {'role': 'user', 'content': f'The answer is {result}. In one sentence, the reason is:'},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
