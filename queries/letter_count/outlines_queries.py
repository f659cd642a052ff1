'The queries of the tree letter_count, for Outlines. Written by `tot compile`.'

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


def constrain(model, prompt, output_type, max_tokens, temperature):
    if getattr(model, 'tensor_library_name', None) == 'numpy':
        # This raises if numba is missing. Inside llama.cpp's sampler, that would only drop the constraint.
        import outlines_core.kernels.numpy
    return model(prompt, output_type, max_tokens=max_tokens, temperature=temperature)


def choose(model, prompt, lead, options):
    options = [lead + option for option in options]
    longest = max(len(option.encode()) for option in options)
    return constrain(model, prompt, types.Choice(options), longest + 1, 0.0)


def opening(word, letter):
    return (
        'Go through "level" letter by letter and count each "e".\n'
        'Is l the letter e? no, 0 so far\n'
        'Is e the letter e? yes, 1 so far\n'
        'Is v the letter e? no, 1 so far\n'
        'Is e the letter e? yes, 2 so far\n'
        'Is l the letter e? no, 2 so far\n'
        'The count is 2\n'
        '\n'
        'Go through "plum" letter by letter and count each "a".\n'
        'Is p the letter a? no, 0 so far\n'
        'Is l the letter a? no, 0 so far\n'
        'Is u the letter a? no, 0 so far\n'
        'Is m the letter a? no, 0 so far\n'
        'The count is 0\n'
        '\n'
        f'Go through "{word}" letter by letter and count each "{letter}".'
    )


def first_thought(model, word, letter, state_next):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'Is {state_next} the letter {letter}? '
    ))
    return choose(model, prompt, lead, ['yes', 'no'])


def thought(model, word, letter, reasoning, state_next):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'Is {state_next} the letter {letter}? '
    ))
    return choose(model, prompt, lead, ['yes', 'no'])


def conclusion(model, word, letter, reasoning, *, max_tokens=4, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        'The count is '
    ))
    return constrain(model, prompt, types.Regex(lead + '(?:-?(0|[1-9][0-9]*))'), max_tokens, temperature)


def revision(model, word, letter, reasoning, attempt, reason, *, max_tokens=4, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The count is {attempt}\n'
        f'That is wrong: {reason}\n'
        'The count is '
    ))
    return constrain(model, prompt, types.Regex(lead + '(?:-?(0|[1-9][0-9]*))'), max_tokens, temperature)


def revision_2(model, word, letter, reasoning, attempt, reason, attempt_2, reason_2, *, max_tokens=4, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The count is {attempt}\n'
        f'That is wrong: {reason}\n'
        f'The count is {attempt_2}\n'
        f'That is wrong: {reason_2}\n'
        'The count is '
    ))
    return constrain(model, prompt, types.Regex(lead + '(?:-?(0|[1-9][0-9]*))'), max_tokens, temperature)


def explanation(model, word, letter, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening(word, letter) + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
