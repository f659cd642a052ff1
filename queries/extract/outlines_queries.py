'The queries of the tree extract, for Outlines. Written by `tot compile`.'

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


def json_schema(schema):
    if 'x-span' in str(schema):
        raise NotImplementedError('Outlines cannot hold a span to its text')
    return types.JsonSchema(schema)


def constrain(model, prompt, output_type, max_tokens, temperature):
    if getattr(model, 'tensor_library_name', None) == 'numpy':
        # This raises if numba is missing. Inside llama.cpp's sampler, that would only drop the constraint.
        import outlines_core.kernels.numpy
    return model(prompt, output_type, max_tokens=max_tokens, temperature=temperature)


def opening(guide, text):
    return (
        f"{guide}Each JSON object has only the fields that its text states, in the text's own words and order.\n"
        '\n'
        'Text: Send two boxes of blue pens to Maria Lopez by Friday\n'
        'JSON: {"quantity": "two", "color": "blue", "product": "pens", "recipient": "Maria Lopez", "deadline": "Friday"}\n'
        '\n'
        'Text: Could you put on something by Nina Simone?\n'
        'JSON: {"artist": "Nina Simone"}\n'
        '\n'
        "Text: We are hiring a night nurse at St Anne's Hospital, with at least 3 years behind her.\n"
        'JSON: {"job_title": "night nurse", "employer": "St Anne\'s Hospital", "years_of_experience": 3}\n'
        '\n'
        f'Text: {text}'
    )


def conclusion(model, guide, text, shape, *, max_tokens=256, temperature=0.0):
    '`shape` is this, with its values filled in: JSON of the schema ${shape}'
    prompt, lead = split_boundary(opening(guide, text) + (
        '\n'
        'JSON:'
    ))
    return constrain(model, prompt, json_schema(shape), max_tokens, temperature)


def explanation(model, guide, text, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(guide, text) + (
        '\n'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
