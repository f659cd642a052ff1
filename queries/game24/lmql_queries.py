'The queries of the tree game24, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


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


async def first_thought(model, target, state_left, moves):
    prompt = opening() + (
        '\n'
        f'Goal {target}, from {state_left}:'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores


async def thought(model, target, state_left, moves):
    prompt = opening() + (
        '\n'
        f'Goal {target}, from {state_left}:'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores
