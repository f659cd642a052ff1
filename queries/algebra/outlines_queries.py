'The queries of the tree algebra, for Outlines. Written by `tot compile`.'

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


def first_thought(model, equation, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening(equation) + (
        '\n'
        '- '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def thought(model, equation, reasoning, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening(equation) + (
        '\n'
        f'{as_line(reasoning)}'
        '- '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def explanation(model, equation, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(equation) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
