'The queries of the tree open_question, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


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


def as_chat(turns, begun):
    # Outlines cannot go on in a reply that is begun, so that stands as a turn of its own.
    return inputs.Chat([*turns, {'role': 'assistant', 'content': begun}] if begun else turns)


def constrain(model, prompt, output_type, max_tokens, temperature):
    if getattr(model, 'tensor_library_name', None) == 'numpy':
        # This raises if numba is missing. Inside llama.cpp's sampler, that would only drop the constraint.
        import outlines_core.kernels.numpy
    return model(prompt, output_type, max_tokens=max_tokens, temperature=temperature)


def choose(model, prompt, lead, options):
    options = [lead + option for option in options]
    longest = max(len(option.encode()) for option in options)
    return constrain(model, prompt, types.Choice(options), longest + 1, 0.0)


def action_next_step(model, question, reasoning, *, max_tokens=40, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def action_next_step_revision(model, question, reasoning, attempt, *, max_tokens=40, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def action_sub_question(model, question, reasoning, *, max_tokens=64, temperature=0.6):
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
    return constrain(model, prompt, types.Regex(lead + '(?:(What|Which|How|Why|Who|When|Where) [^\\n?.]+\\?\\nSub-answer: [^\\n]+)'), max_tokens, temperature)


def action_sub_question_revision(model, question, reasoning, attempt, *, max_tokens=64, temperature=0.6):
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
    return constrain(model, prompt, types.Regex(lead + '(?:(What|Which|How|Why|Who|When|Where) [^\\n?.]+\\?\\nSub-answer: [^\\n]+)'), max_tokens, temperature)


def action_rephrase(model, question, *, max_tokens=48, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def action_rephrase_revision(model, question, reasoning, attempt, *, max_tokens=48, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def action_another_method(model, question, reasoning, *, max_tokens=48, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def action_another_method_revision(model, question, reasoning, attempt, *, max_tokens=48, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def action_remaining_steps(model, question, reasoning, *, max_tokens=96, temperature=0.6):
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
    return model(prompt, stop=['\n\n'], max_tokens=max_tokens, temperature=temperature)


def action_remaining_steps_revision(model, question, reasoning, attempt, *, max_tokens=96, temperature=0.6):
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
    return model(prompt, stop=['\n\n'], max_tokens=max_tokens, temperature=temperature)


def action_summary(model, question, reasoning, *, max_tokens=48, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def action_summary_revision(model, question, reasoning, attempt, *, max_tokens=48, temperature=0.6):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def stopping_0(model, question, reasoning):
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
    return choose(model, prompt, lead, ['Yes', 'No', 'yes', 'no'])


def conclusion(model, question, reasoning, *, max_tokens=48, temperature=0.0):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def discriminator(model, question, reasoning, result):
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
    return choose(model, prompt, lead, ['Yes', 'No', 'yes', 'no'])


def explanation(model, question, reasoning, result, *, max_tokens=80, temperature=0.0):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
