'The queries of the tree writing, for Outlines. Written by `tot compile`.'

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


def step_1(model, task, *, max_tokens=60, temperature=0.8):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def step_2(model, task, reasoning, *, max_tokens=220, temperature=0.8):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def first_graded_0(model, task, vote_candidates, options):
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
    return choose(model, prompt, lead, options)


def graded_0(model, task, reasoning, vote_candidates, options):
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
    return choose(model, prompt, lead, options)


def explanation(model, task, reasoning, result, *, max_tokens=80, temperature=0.0):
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
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
