'The queries of the tree open_question, for LMQL. Written by `tot compile`.'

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


def as_chat(turns, begun):
    return ''.join(f"<lmql:{turn['role']}/>{turn['content']}" for turn in turns) + f'<lmql:assistant/>{begun}'


async def choose(model, prompt, lead, options):
    [scores] = await lmql_choice(prompt, options=[lead + option for option in options], model=model)
    return scores


async def action_next_step(model, question, reasoning, *, max_tokens=40, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'Next step:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def action_next_step_revision(model, question, reasoning, attempt, *, max_tokens=40, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        f'Next step: {attempt}\n'
        'That adds nothing new.\n'
        'Next step:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def action_sub_question(model, question, reasoning, *, max_tokens=64, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'Sub-question:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_regex(prompt, pattern=lead + '((What|Which|How|Why|Who|When|Where) [^\\n?.]+\\?\\nSub-answer: [^\\n]+)', limit=max_tokens + 1, model=model, temperature=temperature)


async def action_sub_question_revision(model, question, reasoning, attempt, *, max_tokens=64, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        f'Sub-question: {attempt}\n'
        'That adds nothing new.\n'
        'Sub-question:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_regex(prompt, pattern=lead + '((What|Which|How|Why|Who|When|Where) [^\\n?.]+\\?\\nSub-answer: [^\\n]+)', limit=max_tokens + 1, model=model, temperature=temperature)


async def action_rephrase(model, question, *, max_tokens=48, temperature=0.6):
    prompt, lead = split_boundary('In other words, the question is:')
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def action_rephrase_revision(model, question, reasoning, attempt, *, max_tokens=48, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        f'In other words, the question is: {attempt}\n'
        'That adds nothing new.\n'
        'In other words, the question is:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def action_another_method(model, question, reasoning, *, max_tokens=48, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'Another way to see it:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def action_another_method_revision(model, question, reasoning, attempt, *, max_tokens=48, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        f'Another way to see it: {attempt}\n'
        'That adds nothing new.\n'
        'Another way to see it:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def action_remaining_steps(model, question, reasoning, *, max_tokens=96, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'In full:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n\n', model=model, temperature=temperature)


async def action_remaining_steps_revision(model, question, reasoning, attempt, *, max_tokens=96, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        f'In full: {attempt}\n'
        'That adds nothing new.\n'
        'In full:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n\n', model=model, temperature=temperature)


async def action_summary(model, question, reasoning, *, max_tokens=48, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'To sum up:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def action_summary_revision(model, question, reasoning, attempt, *, max_tokens=48, temperature=0.6):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        f'To sum up: {attempt}\n'
        'That adds nothing new.\n'
        'To sum up:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def stopping_0(model, question, reasoning):
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
        {'role': 'assistant', 'content': f'{reasoning}'.rstrip('\n')},
        {'role': 'user', 'content': (
            'Question: Does the reasoning above already give the final answer?\n'
            'Answer yes or no.'
        )},
    ], prompt)
    return await choose(model, prompt, lead, ['Yes', 'No', 'yes', 'no'])


async def conclusion(model, question, reasoning, *, max_tokens=48, temperature=0.0):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'Answer:'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)


async def discriminator(model, question, reasoning, result):
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
        {'role': 'assistant', 'content': (
            f'{as_line(reasoning)}'
            f'Answer: {result}'
        ).rstrip('\n')},
        {'role': 'user', 'content': (
            'Question: Does each step follow from the ones before it, and the answer from the steps?\n'
            'Answer yes or no.'
        )},
    ], prompt)
    return await choose(model, prompt, lead, ['Yes', 'No', 'yes', 'no'])


async def explanation(model, question, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'.rstrip('\n')},
        {'role': 'assistant', 'content': f'{reasoning}'.rstrip('\n')},
        {'role': 'user', 'content': f'The answer is {result}. In one sentence, the reason is:'},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
