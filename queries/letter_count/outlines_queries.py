'The queries of the tree letter_count, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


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


def first_thought(model, word, letter, state_next):
    prompt = opening(word, letter) + (
        '\n'
        f'Is {state_next} the letter {letter}?'
    )
    return model(prompt, types.Choice([' yes', ' no']), max_tokens=64, temperature=0.0)


def thought(model, word, letter, reasoning, state_next):
    prompt = opening(word, letter) + (
        '\n'
        f'{reasoning}\n'
        f'Is {state_next} the letter {letter}?'
    )
    return model(prompt, types.Choice([' yes', ' no']), max_tokens=64, temperature=0.0)


def conclusion(model, word, letter, reasoning):
    prompt = opening(word, letter) + (
        '\n'
        f'{reasoning}\n'
        'The count is'
    )
    return model(prompt, types.Regex(' (?:-?(0|[1-9][0-9]*))'), max_tokens=4, temperature=0.0)


def revision(model, word, letter, reasoning, attempt, reason):
    prompt = opening(word, letter) + (
        '\n'
        f'{reasoning}\n'
        f'The count is {attempt}\n'
        f'That is wrong: {reason}\n'
        'The count is'
    )
    return model(prompt, types.Regex(' (?:-?(0|[1-9][0-9]*))'), max_tokens=4, temperature=0.0)
