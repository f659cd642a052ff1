'The queries of the tree evidence, for Outlines. Written by `tot compile`.'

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


def opening():
    return 'How likely is the condition, given these results?'


def explanation(model, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'{as_line(reasoning)}'
        f'The answer is {result}. In one sentence, the reason is:'
    ))
    return model(prompt, stop=['\n'], max_tokens=max_tokens, temperature=temperature)
