'The queries of the tree math, for LMQL. Written by `tot compile`.'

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
async def lmql_regex(prompt, pattern, limit):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit
    return REPLY
    '''


@lmql.query
async def lmql_text_2(prompt, pattern, limit, stop_1, stop_2):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1) and STOPS_BEFORE(REPLY, stop_2)
    return REPLY
    '''


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


def as_chat(turns, begun):
    return ''.join(f"<lmql:{turn['role']}/>{turn['content']}" for turn in turns) + f'<lmql:assistant/>{begun}'


async def step_1(model, problem, *, max_tokens=120, temperature=0.7):
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'Solve each problem step by step. Do every calculation between << and >>.'},
        {'role': 'user', 'content': 'A ferry has 3 decks with 40 seats each. On Monday 85 people board it, and a fifth of them stand. How many seats stay empty?'},
        {'role': 'assistant', 'content': (
            'The ferry has <<3*40=120>>120 seats.\n'
            'A fifth of the people stand, which is <<85/5=17>>17 people.\n'
            'So the number who sit is <<85-17=68>>68.\n'
            'That leaves <<120-68=52>>52 empty seats.\n'
            'The answer is 52'
        )},
        {'role': 'user', 'content': 'A lamp costs $60 and a rug costs $15 more than the lamp. Noor buys both and gets 20% off. How much change does she get from $150?'},
        {'role': 'assistant', 'content': (
            'The rug costs $<<60+15=75>>75.\n'
            'Together they cost $<<60+75=135>>135.\n'
            'The discount is $<<135*20/100=27>>27.\n'
            'So she pays $<<135-27=108>>108.\n'
            'Her change is $<<150-108=42>>42.\n'
            'The answer is 42'
        )},
        {'role': 'user', 'content': 'Ivo gave half of his plums to a neighbor and then ate 4. He has 9 left. His sister picked three times as many plums as he did. How many did they pick in all?'},
        {'role': 'assistant', 'content': (
            'Before he ate 4, Ivo had <<9+4=13>>13 plums.\n'
            'That was half of what he picked, so he picked <<13*2=26>>26.\n'
            'His sister picked <<3*26=78>>78.\n'
            'In all they picked <<26+78=104>>104 plums.\n'
            'The answer is 104'
        )},
        {'role': 'user', 'content': f'{problem}'.rstrip('\n')},
    ], prompt)
    return await lmql_text_2(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='The answer is', stop_2='####', model=model, temperature=temperature)


async def step_1_after_tool(model, problem, thought_so_far, *, max_tokens=120, temperature=0.7):
    prompt, lead = split_boundary(f'{thought_so_far}')
    prompt = as_chat([
        {'role': 'system', 'content': 'Solve each problem step by step. Do every calculation between << and >>.'},
        {'role': 'user', 'content': 'A ferry has 3 decks with 40 seats each. On Monday 85 people board it, and a fifth of them stand. How many seats stay empty?'},
        {'role': 'assistant', 'content': (
            'The ferry has <<3*40=120>>120 seats.\n'
            'A fifth of the people stand, which is <<85/5=17>>17 people.\n'
            'So the number who sit is <<85-17=68>>68.\n'
            'That leaves <<120-68=52>>52 empty seats.\n'
            'The answer is 52'
        )},
        {'role': 'user', 'content': 'A lamp costs $60 and a rug costs $15 more than the lamp. Noor buys both and gets 20% off. How much change does she get from $150?'},
        {'role': 'assistant', 'content': (
            'The rug costs $<<60+15=75>>75.\n'
            'Together they cost $<<60+75=135>>135.\n'
            'The discount is $<<135*20/100=27>>27.\n'
            'So she pays $<<135-27=108>>108.\n'
            'Her change is $<<150-108=42>>42.\n'
            'The answer is 42'
        )},
        {'role': 'user', 'content': 'Ivo gave half of his plums to a neighbor and then ate 4. He has 9 left. His sister picked three times as many plums as he did. How many did they pick in all?'},
        {'role': 'assistant', 'content': (
            'Before he ate 4, Ivo had <<9+4=13>>13 plums.\n'
            'That was half of what he picked, so he picked <<13*2=26>>26.\n'
            'His sister picked <<3*26=78>>78.\n'
            'In all they picked <<26+78=104>>104 plums.\n'
            'The answer is 104'
        )},
        {'role': 'user', 'content': f'{problem}'.rstrip('\n')},
    ], prompt)
    return await lmql_text_2(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='The answer is', stop_2='####', model=model, temperature=temperature)


async def conclusion(model, problem, reasoning, *, max_tokens=24, temperature=0.0):
    prompt, lead = split_boundary((
        f'{as_line(reasoning)}'
        'The answer is'
    ))
    prompt = as_chat([
        {'role': 'system', 'content': 'Solve each problem step by step. Do every calculation between << and >>.'},
        {'role': 'user', 'content': 'A ferry has 3 decks with 40 seats each. On Monday 85 people board it, and a fifth of them stand. How many seats stay empty?'},
        {'role': 'assistant', 'content': (
            'The ferry has <<3*40=120>>120 seats.\n'
            'A fifth of the people stand, which is <<85/5=17>>17 people.\n'
            'So the number who sit is <<85-17=68>>68.\n'
            'That leaves <<120-68=52>>52 empty seats.\n'
            'The answer is 52'
        )},
        {'role': 'user', 'content': 'A lamp costs $60 and a rug costs $15 more than the lamp. Noor buys both and gets 20% off. How much change does she get from $150?'},
        {'role': 'assistant', 'content': (
            'The rug costs $<<60+15=75>>75.\n'
            'Together they cost $<<60+75=135>>135.\n'
            'The discount is $<<135*20/100=27>>27.\n'
            'So she pays $<<135-27=108>>108.\n'
            'Her change is $<<150-108=42>>42.\n'
            'The answer is 42'
        )},
        {'role': 'user', 'content': 'Ivo gave half of his plums to a neighbor and then ate 4. He has 9 left. His sister picked three times as many plums as he did. How many did they pick in all?'},
        {'role': 'assistant', 'content': (
            'Before he ate 4, Ivo had <<9+4=13>>13 plums.\n'
            'That was half of what he picked, so he picked <<13*2=26>>26.\n'
            'His sister picked <<3*26=78>>78.\n'
            'In all they picked <<26+78=104>>104 plums.\n'
            'The answer is 104'
        )},
        {'role': 'user', 'content': f'{problem}'.rstrip('\n')},
    ], prompt)
    return await lmql_regex(prompt, pattern=lead + '(-?[0-9]+(\\.[0-9]+|/[1-9][0-9]*)?)', limit=max_tokens + 1, model=model, temperature=temperature)


async def explanation(model, problem, reasoning, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary('')
    prompt = as_chat([
        {'role': 'system', 'content': 'Solve each problem step by step. Do every calculation between << and >>.'},
        {'role': 'user', 'content': 'A ferry has 3 decks with 40 seats each. On Monday 85 people board it, and a fifth of them stand. How many seats stay empty?'},
        {'role': 'assistant', 'content': (
            'The ferry has <<3*40=120>>120 seats.\n'
            'A fifth of the people stand, which is <<85/5=17>>17 people.\n'
            'So the number who sit is <<85-17=68>>68.\n'
            'That leaves <<120-68=52>>52 empty seats.\n'
            'The answer is 52'
        )},
        {'role': 'user', 'content': 'A lamp costs $60 and a rug costs $15 more than the lamp. Noor buys both and gets 20% off. How much change does she get from $150?'},
        {'role': 'assistant', 'content': (
            'The rug costs $<<60+15=75>>75.\n'
            'Together they cost $<<60+75=135>>135.\n'
            'The discount is $<<135*20/100=27>>27.\n'
            'So she pays $<<135-27=108>>108.\n'
            'Her change is $<<150-108=42>>42.\n'
            'The answer is 42'
        )},
        {'role': 'user', 'content': 'Ivo gave half of his plums to a neighbor and then ate 4. He has 9 left. His sister picked three times as many plums as he did. How many did they pick in all?'},
        {'role': 'assistant', 'content': (
            'Before he ate 4, Ivo had <<9+4=13>>13 plums.\n'
            'That was half of what he picked, so he picked <<13*2=26>>26.\n'
            'His sister picked <<3*26=78>>78.\n'
            'In all they picked <<26+78=104>>104 plums.\n'
            'The answer is 104'
        )},
        {'role': 'user', 'content': f'{problem}'.rstrip('\n')},
        {'role': 'assistant', 'content': f'{reasoning}'.rstrip('\n')},
        {'role': 'user', 'content': f'The answer is {result}. In one sentence, the reason is:'},
    ], prompt)
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
