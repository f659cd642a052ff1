'The queries of the tree algebra, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


def opening(equation):
    return (
        'Solve 7x - 4 = 2x + 11\n'
        '- subtract 2x: 5x - 4 = 11\n'
        '- add 4: 5x = 15\n'
        '- divide by 5: x = 3\n'
        'Answer: x = 3\n'
        '\n'
        'Solve x(x + 2) = 35\n'
        '- move everything to the left: x^2 + 2x - 35 = 0\n'
        '- factor: (x - 5)*(x + 7) = 0\n'
        '- set each factor to zero: x - 5 = 0 or x + 7 = 0\n'
        '- add 5: x = 5 or x + 7 = 0\n'
        '- subtract 7: x = 5 or x = -7\n'
        'Answer: x = -7 or x = 5\n'
        '\n'
        'Solve 6/(x - 1) = 2\n'
        '- multiply by x - 1: 6 = 2x - 2 if x ≠ 1\n'
        '- swap the sides: 2x - 2 = 6 if x ≠ 1\n'
        '- add 2: 2x = 8 if x ≠ 1\n'
        '- divide by 2: x = 4 if x ≠ 1\n'
        '- check the conditions: x = 4\n'
        'Answer: x = 4\n'
        '\n'
        'Solve x^2 + 6x - 1 = 0\n'
        '- use the quadratic formula: x = -sqrt(10) - 3 or x = -3 + sqrt(10)\n'
        'Answer: x = -sqrt(10) - 3 or x = -3 + sqrt(10)\n'
        '\n'
        'Solve 4x + 9 = 4(x + 2)\n'
        '- compare the sides: no solution\n'
        'Answer: no solution\n'
        '\n'
        f'Solve {equation}'
    )


async def first_thought(model, equation, moves):
    prompt = opening(equation) + (
        '\n'
        '-'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores


async def thought(model, equation, reasoning, moves):
    prompt = opening(equation) + (
        '\n'
        f'{reasoning}\n'
        '-'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores
