'The queries of the tree crossword, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


def opening():
    return (
        'Crossword clues and their answers.\n'
        '\n'
        'Clue: A young horse\n'
        'Answer: foal\n'
        'Clue: To wander; to rove\n'
        'Answer: roam\n'
        'Clue: More tidy\n'
        'Answer: neater\n'
        'Clue: One who sings\n'
        'Answer: singer\n'
        'Clue: A Scottish lake\n'
        'Answer: loch\n'
        'Clue: Baked slowly in an oven\n'
        'Answer: roasted\n'
        'Clue: Birds of prey\n'
        'Answer: hawks'
    )


def first_thought(model, state_clue, moves):
    prompt = opening() + (
        '\n'
        f'Clue: {state_clue}\n'
        'Answer:'
    )
    return model(prompt, types.Choice([' ' + move for move in moves]), max_tokens=64, temperature=0.0)


def thought(model, state_clue, moves):
    prompt = opening() + (
        '\n'
        f'Clue: {state_clue}\n'
        'Answer:'
    )
    return model(prompt, types.Choice([' ' + move for move in moves]), max_tokens=64, temperature=0.0)
