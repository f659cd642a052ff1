'The queries of the tree debug, for Outlines. Written by `tot compile`.'

from outlines import inputs, types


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


def step_3(model, state_failure, state_file, state_listing, moves):
    prompt = opening() + (
        '\n'
        '\n'
        'Test output:\n'
        f'{state_failure}\n'
        f'File {state_file}:\n'
        f'{state_listing}\n'
        'The bug is in line'
    )
    return model(prompt, types.Choice([' ' + move for move in moves]), max_tokens=64, temperature=0.0)


def step_4(model, state_failure, state_file, state_listing, state_line, moves):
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
    return model(prompt, types.Choice([' ' + move for move in moves]), max_tokens=80, temperature=1.0)


def explanation(model, reasoning, result):
    prompt = opening() + (
        '\n'
        f'{reasoning}\n'
        'This patch makes the tests pass:\n'
        f'{result}\n'
        'The bug was that'
    )
    return model(prompt, stop=['\n'], max_tokens=48, temperature=0.0)
