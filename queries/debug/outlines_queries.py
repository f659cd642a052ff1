'The queries of the tree debug, for Outlines. Written by `tot compile`.'

import re

from outlines import inputs, types


def split_boundary(text: str) -> tuple[str, str]:
    """Split a prompt's text into what the model reads and the space that must open its reply.

    Tokenizers attach a space to the word after it, so `Answer:` and `Answer: ` both become
    `Answer:` and a space. After a line break, an opening bracket, a quote or a sign there is none.
    """
    stem = text.rstrip(" ")
    if not stem or stem[-1] in "\n\t":
        return text, ""
    wants_space = stem != text or stem[-1] in ":;,.?!=" or (stem[-1].isascii() and stem[-1].isalnum())
    return stem, " " if wants_space else ""


def as_line(text):
    return text if not text or text.endswith('\n') else text + '\n'


def pattern_of(compiled):
    flags = ''.join(letter for letter in 'isx' if compiled.flags & re.RegexFlag[letter.upper()])
    return f'(?{flags}:{compiled.pattern})'


def json_schema(schema):
    if 'x-span' in str(schema):
        raise NotImplementedError('Outlines cannot hold a span to its text')
    return types.JsonSchema(schema)


def constrain(model, prompt, output_type, max_tokens, temperature):
    if getattr(model, 'tensor_library_name', None) == 'numpy':
        # This raises if numba is missing. Inside llama.cpp's sampler, that would only drop the constraint.
        import outlines_core.kernels.numpy
    return model(prompt, output_type, max_tokens=max_tokens, temperature=temperature)


def choose(model, prompt, lead, options):
    options = [lead + option for option in options]
    longest = max(len(option.encode()) for option in options)
    return constrain(model, prompt, types.Choice(options), longest + 1, 0.0)


def make_move(model, prompt, lead, moves, max_tokens, temperature):
    """`moves` is what the world gave: a list, a compiled pattern or a JSON Schema."""
    if isinstance(moves, re.Pattern):
        return constrain(model, prompt, types.Regex(lead + pattern_of(moves)), max_tokens, temperature)
    if isinstance(moves, dict):
        return constrain(model, prompt, json_schema(moves), max_tokens, temperature)
    return choose(model, prompt, lead, moves)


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


def step_3(model, state_failure, state_file, state_listing, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening() + (
        '\n'
        '\n'
        'Test output:\n'
        f'{state_failure}\n'
        f'File {state_file}:\n'
        f'{state_listing}\n'
        'The bug is in line '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def step_4(model, state_failure, state_file, state_listing, state_line, moves, *, max_tokens=80, temperature=1.0):
    prompt, lead = split_boundary(opening() + (
        '\n'
        '\n'
        'Test output:\n'
        f'{state_failure}\n'
        f'File {state_file}:\n'
        f'{state_listing}\n'
        f'Wrong line: {state_line}\n'
        'Fixed line: '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def explanation(model, reasoning, result, *, max_tokens=48, temperature=0.0):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'{as_line(reasoning)}'
        'This patch makes the tests pass:\n'
        f'{result}\n'
        'The bug was that'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
