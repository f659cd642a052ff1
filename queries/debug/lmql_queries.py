'The queries of the tree debug, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


def opening():
    return (
        'Each program has one wrong line. Find it and fix it.\n'
        '\n'
        'Test output:\n'
        'self.assertEqual(area(3, 4), 12)\n'
        'AssertionError: 7 != 12\n'
        'File shapes.py:\n'
        '1: def perimeter(width, height):\n'
        '2:     return 2 * (width + height)\n'
        '4: def area(width, height):\n'
        '5:     return width + height\n'
        'The bug is in line 5: return width + height\n'
        'Wrong line: return width + height\n'
        'Fixed line: return width * height\n'
        '\n'
        'Test output:\n'
        'self.assertEqual(initials(["Ann", "Bo"]), "AB")\n'
        "AssertionError: 'no' != 'AB'\n"
        'File names.py:\n'
        '1: def initials(names):\n'
        '2:     letters = [name[1] for name in names]\n'
        '3:     return "".join(letters)\n'
        'The bug is in line 2: letters = [name[1] for name in names]\n'
        'Wrong line: letters = [name[1] for name in names]\n'
        'Fixed line: letters = [name[0] for name in names]'
    )


async def step_3(model, state_failure, state_file, state_listing, moves):
    prompt = opening() + (
        '\n'
        '\n'
        'Test output:\n'
        f'{state_failure}\n'
        f'File {state_file}:\n'
        f'{state_listing}\n'
        'The bug is in line'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores


async def step_4(model, state_failure, state_file, state_listing, state_line, moves):
    prompt = opening() + (
        '\n'
        '\n'
        'Test output:\n'
        f'{state_failure}\n'
        f'File {state_file}:\n'
        f'{state_listing}\n'
        f'Wrong line: {state_line}\n'
        'Fixed line:'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores


async def explanation(model, reasoning, result):
    prompt = opening() + (
        '\n'
        f'{reasoning}\n'
        'This patch makes the tests pass:\n'
        f'{result}\n'
        'The bug was that'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=49, stop_1='\n', model=model, temperature=0.0)
