'The queries of the tree writing, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


def step_1(model, task):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': f'{task}'},
        {'role': 'assistant', 'content': 'Plan:'},
    ])
    return model(prompt, stop=['\n'], max_tokens=60, temperature=0.8)


def step_2(model, task, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': f'{task}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            'Passage:'
        )},
    ])
    return model(prompt, stop=['\n'], max_tokens=220, temperature=0.8)


def graded_0(model, task, reasoning, first, second):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You first give a plan of one sentence, and then write the passage, as one paragraph.'},
        {'role': 'user', 'content': 'Write about a lighthouse at the end of its working life.'},
        {'role': 'assistant', 'content': (
            'Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
            'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.'
        )},
        {'role': 'user', 'content': f'{task}'},
        {'role': 'assistant', 'content': f'{reasoning}'},
        {'role': 'user', 'content': (
            'Candidates:\n'
            f'A. {first}\n'
            f'B. {second}\n'
            'Question: Which one serves the task best?\n'
            'Answer with one letter.'
        )},
    ])
    return model(prompt, types.Choice(['A', 'B']), max_tokens=64, temperature=0.0)
