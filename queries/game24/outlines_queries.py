'The queries of the tree game24, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


def opening():
    return (
        'Combine two numbers in each step until one is left. It must equal the goal.\n'
        '\n'
        'Goal 10, from 2 3 4: 2 * 3\n'
        'Goal 10, from 4 6: 4 + 6\n'
        'Goal 18, from 1 2 5 7: 7 - 1\n'
        'Goal 18, from 2 5 6: 5 - 2\n'
        'Goal 18, from 3 6: 3 * 6'
    )


def first_thought(model, target, state_left, moves):
    prompt = opening() + (
        '\n'
        f'Goal {target}, from {state_left}:'
    )
    return model(prompt, types.Choice([' ' + move for move in moves]), max_tokens=64, temperature=0.0)


def thought(model, target, state_left, moves):
    prompt = opening() + (
        '\n'
        f'Goal {target}, from {state_left}:'
    )
    return model(prompt, types.Choice([' ' + move for move in moves]), max_tokens=64, temperature=0.0)
