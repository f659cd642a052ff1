'The queries of the tree open_question, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


def action_next_step(model, question, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            'Next step:'
        )},
    ])
    return model(prompt, stop=['\n'], max_tokens=40, temperature=0.6)


def thought_revision(model, question, reasoning, attempt):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            f'Next step: {attempt}\n'
            'That adds nothing new.\n'
            'Next step:'
        )},
    ])
    return model(prompt, stop=['\n'], max_tokens=40, temperature=0.6)


def action_sub_question(model, question, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            'Sub-question:'
        )},
    ])
    return model(prompt, types.Regex(' (?:(What|Which|How|Why|Who|When|Where) [^\\n?.]+\\?\\nSub-answer: [^\\n]+)'), max_tokens=64, temperature=0.6)


def action_rephrase(model, question):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': 'In other words, the question is:'},
    ])
    return model(prompt, stop=['\n'], max_tokens=48, temperature=0.6)


def action_another_method(model, question, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            'Another way to see it:'
        )},
    ])
    return model(prompt, stop=['\n'], max_tokens=48, temperature=0.6)


def action_remaining_steps(model, question, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            'In full:'
        )},
    ])
    return model(prompt, stop=['\n\n'], max_tokens=96, temperature=0.6)


def action_summary(model, question, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            'To sum up:'
        )},
    ])
    return model(prompt, stop=['\n'], max_tokens=48, temperature=0.6)


def stopping_0(model, question, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': f'{reasoning}'},
        {'role': 'user', 'content': (
            'Question: Does the reasoning above already give the final answer?\n'
            'Answer yes or no.'
        )},
    ])
    return model(prompt, types.Choice(['Yes', 'No', 'yes', 'no']), max_tokens=64, temperature=0.0)


def conclusion(model, question, reasoning):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            'Answer:'
        )},
    ])
    return model(prompt, stop=['\n'], max_tokens=48, temperature=0.0)


def discriminator(model, question, reasoning, result):
    prompt = inputs.Chat([
        {'role': 'system', 'content': 'You think in short steps, one sentence each, and then give a short answer.'},
        {'role': 'user', 'content': 'Why does a metal spoon feel colder than a wooden one in the same room?'},
        {'role': 'assistant', 'content': (
            'Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
            'Next step: Metal carries heat away from the skin much faster than wood does.\n'
            'Answer: Metal draws heat from the hand faster than wood.'
        )},
        {'role': 'user', 'content': f'{question}'},
        {'role': 'assistant', 'content': (
            f'{reasoning}\n'
            f'Answer: {result}'
        )},
        {'role': 'user', 'content': (
            'Question: Does each step follow from the ones before it, and the answer from the steps?\n'
            'Answer yes or no.'
        )},
    ])
    return model(prompt, types.Choice(['Yes', 'No', 'yes', 'no']), max_tokens=64, temperature=0.0)
