'The queries of the tree game24, for Outlines. Written by `tot compile`.'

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
        'Combine two numbers in each step until one is left. It must equal the goal.\n'
        '\n'
        'Goal 10, from 2 3 4: 2 * 3\n'
        'Goal 10, from 4 6: 4 + 6\n'
        'Goal 18, from 1 2 5 7: 7 - 1\n'
        'Goal 18, from 2 5 6: 5 - 2\n'
        'Goal 18, from 3 6: 3 * 6'
    )


def first_thought(model, target, state_left, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'Goal {target}, from {state_left}: '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def thought(model, target, state_left, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'Goal {target}, from {state_left}: '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def explanation(model, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
