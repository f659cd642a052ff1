'The queries of the tree word_problem, for Outlines. Written by `tot compile`.'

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
        'Problem: A library owns 84 novels and 37 atlases. It lends out 12 atlases and 29 novels. How many novels remain?\n'
        'Step: 84 - 29 = 55\n'
        'Answer: 55\n'
        '\n'
        'Problem: A florist has 15 lilies and 78 tulips. She ties the tulips in bunches of 6. How many bunches does she make?\n'
        'Step: 78 / 6 = 13\n'
        'Answer: 13\n'
        '\n'
        'Problem: Some boats lay in a harbor. After 14 boats sailed off, 23 were left. How many boats lay there at first?\n'
        'Step: 23 + 14 = 37\n'
        'Answer: 37\n'
        '\n'
        'Problem: Omar swam 18 laps on Friday, 25 laps on Saturday and 41 laps on Sunday. How many more laps did he swim on Sunday than on Friday?\n'
        'Step: 41 - 18 = 23\n'
        'Answer: 23\n'
        '\n'
        'Problem: A tank held 50 liters. Rain added 16 liters, and then a gardener used 9 liters. How many liters are in the tank now?\n'
        'Step: 50 + 16 = 66\n'
        'Next: 66 - 9 = 57\n'
        'Answer: 57\n'
        '\n'
        'Problem: A hotel has 4 elevators and 7 floors. Each floor has 13 rooms. How many rooms does the hotel have?\n'
        'Step: 7 * 13 = 91\n'
        'Answer: 91\n'
        '\n'
        'Problem: Lena had 26 stamps and 8 coins. Her uncle sent her some more. Now she has 11 coins and 45 stamps. How many stamps did he send?\n'
        'Step: 45 - 26 = 19\n'
        'Answer: 19\n'
        '\n'
        'Problem: A choir has 19 tenors, 5 pianists and 22 altos. How many altos and tenors are there in all?\n'
        'Step: 22 + 19 = 41\n'
        'Answer: 41\n'
        '\n'
        'Problem: A pine is 32 feet tall. It is 5 feet taller than an oak. How tall is the oak?\n'
        'Step: 32 - 5 = 27\n'
        'Answer: 27\n'
        '\n'
        'Problem: Ines buys 3 tickets at 9 dollars each and a map for 4 dollars. How much does she spend?\n'
        'Step: 3 * 9 = 27\n'
        'Next: 27 + 4 = 31\n'
        'Answer: 31\n'
        '\n'
        f'Problem: {problem}'
    )


def first_thought(model, problem, state_before, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening(problem) + (
        '\n'
        f'{state_before}'
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def thought(model, problem, reasoning, state_before, moves, *, max_tokens=64, temperature=0.8):
    prompt, lead = split_boundary(opening(problem) + (
        '\n'
        f'{reasoning}{state_before}'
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
