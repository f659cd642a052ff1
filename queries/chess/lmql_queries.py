'The queries of the tree chess, for LMQL. Written by `tot compile`.'

import lmql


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


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


def opening():
    return (
        'A chess coach sums up each line in one sentence, using only the moves that it shows.\n'
        '\n'
        "Line: White's bishop moves to b5, with check. Black's king moves to d8. White's bishop captures the knight on a4.\n"
        'Why it is best for White: After the check, the bishop wins the knight.\n'
        '\n'
        "Line: Black's queen captures the pawn on h2, with check. White's king captures the queen on h2. Black's rook moves to h6, which is checkmate.\n"
        'Why it is best for Black: Black gives up the queen, and the rook then gives checkmate.\n'
        '\n'
        "Line: White's knight moves to f3. Black's pawn moves to d5. White's pawn moves to d4.\n"
        'Why it is best for White: Nothing is captured, but the knight reaches a better square.\n'
        '\n'
        "Line: Black's queen moves to g2, which is checkmate.\n"
        'Why it is best for Black: The queen gives checkmate at once.'
    )


async def explanation(model, reasoning, state_words, state_player, *, max_tokens=48, temperature=0.0):
    prompt, lead = split_boundary(opening() + (
        '\n'
        f'{as_line(reasoning)}'
        f'Line: {state_words}\n'
        f'Why it is best for {state_player}:'
    ))
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
