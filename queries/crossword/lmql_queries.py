'The queries of the tree crossword, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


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


async def first_thought(model, state_clue, moves):
    prompt = opening() + (
        '\n'
        f'Clue: {state_clue}\n'
        'Answer:'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores


async def thought(model, state_clue, moves):
    prompt = opening() + (
        '\n'
        f'Clue: {state_clue}\n'
        'Answer:'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores
