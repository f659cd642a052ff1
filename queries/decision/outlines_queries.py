'The queries of the tree decision, for Outlines. Written by `tot compile`.'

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


def opening(question):
    return (
        'An advocate argues for each option, and a skeptic checks it against each fact.\n'
        '\n'
        'Question: How should I get to the airport?\n'
        'Option: Cycle there\n'
        'Advocate: It costs nothing and I choose when to leave.\n'
        'Fact: I have two heavy suitcases.\n'
        'Skeptic: For "Cycle there", this fact is bad\n'
        'Fact: I want to spend little.\n'
        'Skeptic: For "Take a taxi", this fact is bad\n'
        'Fact: I want to spend little.\n'
        'Skeptic: For "Cycle there", this fact is good\n'
        'Assumption: "Cycle there" is right only if the luggage can be sent ahead.\n'
        '\n'
        'Question: Which pet should we get?\n'
        'Option: A cat\n'
        'Advocate: A cat is content indoors and needs no walks.\n'
        'Fact: We live in a small flat.\n'
        'Skeptic: For "A cat", this fact is good\n'
        'Fact: Our car is blue.\n'
        'Skeptic: For "A large dog", this fact is irrelevant\n'
        'Fact: We live in a small flat.\n'
        'Skeptic: For "A large dog", this fact is bad\n'
        'Fact: We love long walks.\n'
        'Skeptic: For "A large dog", this fact is good\n'
        'Assumption: "A cat" is right only if nobody in the house is allergic to fur.\n'
        '\n'
        f'Question: {question}'
    )


def first_thought(model, question, state_cue, moves, *, max_tokens=40, temperature=0.0):
    prompt, lead = split_boundary(opening(question) + (
        '\n'
        f'{state_cue}'
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def thought(model, question, state_cue, moves, *, max_tokens=40, temperature=0.0):
    prompt, lead = split_boundary(opening(question) + (
        '\n'
        f'{state_cue}'
    ))
    if moves is not None:
        return make_move(model, prompt, lead, moves, max_tokens, temperature)
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)


def explanation(model, question, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(question) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
