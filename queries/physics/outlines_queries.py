'The queries of the tree physics, for Outlines. Written by `tot compile`.'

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


def opening(problem):
    return (
        'Problem: A trolley speeds up from 2 m/s to 11 m/s in 6 s. Find its acceleration.\n'
        'Asked for: acceleration\n'
        'Skill: constant acceleration\n'
        'Given: initial speed = 2 m/s, final speed = 11 m/s, time = 6 s\n'
        'Result: acceleration = 1.5 m/s^2\n'
        'Answer: 1.5 m/s^2\n'
        '\n'
        'Problem: A 0.25 kg block hangs on a spring of stiffness 100 N/m. How long does one oscillation take?\n'
        'Asked for: time\n'
        'Skill: spring period\n'
        'Given: mass = 0.25 kg, spring constant = 100 N/m\n'
        'Result: period = 0.3142 s\n'
        'Answer: 0.3142 s\n'
        '\n'
        'Problem: Differentiate `y = a sin(3u)` with respect to u.\n'
        'Asked for: formula\n'
        'Skill: derivative\n'
        'Given: function = y = a sin(3u), variable = u\n'
        'Result: derivative = 3a*cos(3u)\n'
        'Answer: 3a*cos(3u)\n'
        '\n'
        'Problem: A 70 kg climber stands on one boot of area 0.02 m^2. What pressure is under the boot?\n'
        'Asked for: pressure\n'
        'Skill: weight\n'
        'Given: mass = 70 kg\n'
        'Result: weight = 686.5 N\n'
        'Skill: pressure\n'
        'Given: force = 686.5 N, area = 0.02 m^2\n'
        'Result: pressure = 34320 Pa\n'
        'Answer: 34320 Pa\n'
        '\n'
        f'Problem: {problem}'
    )


def first_thought(model, problem, state_cue, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening(problem) + (
        '\n'
        f'{state_cue}: '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def thought(model, problem, reasoning, state_cue, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening(problem) + (
        '\n'
        f'{reasoning}{state_cue}: '
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def explanation(model, problem, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(problem) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
