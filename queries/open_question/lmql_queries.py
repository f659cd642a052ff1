'The queries of the tree open_question, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


@lmql.query
async def lmql_regex(prompt, pattern, limit):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit
    return REPLY
    '''


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


async def action_next_step(model, question, reasoning):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        'Next step:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=41, stop_1='\n', model=model, temperature=0.6)


async def thought_revision(model, question, reasoning, attempt):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        f'Next step: {attempt}\n'
        'That adds nothing new.\n'
        'Next step:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=41, stop_1='\n', model=model, temperature=0.6)


async def action_sub_question(model, question, reasoning):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        'Sub-question:'
    )
    return await lmql_regex(prompt, pattern=' ((What|Which|How|Why|Who|When|Where) [^\\n?.]+\\?\\nSub-answer: [^\\n]+)', limit=65, model=model, temperature=0.6)


async def action_rephrase(model, question):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>In other words, the question is:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=49, stop_1='\n', model=model, temperature=0.6)


async def action_another_method(model, question, reasoning):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        'Another way to see it:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=49, stop_1='\n', model=model, temperature=0.6)


async def action_remaining_steps(model, question, reasoning):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        'In full:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=97, stop_1='\n\n', model=model, temperature=0.6)


async def action_summary(model, question, reasoning):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        'To sum up:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=49, stop_1='\n', model=model, temperature=0.6)


async def stopping_0(model, question, reasoning):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}<lmql:user/>Question: Does the reasoning above already give the final answer?\n'
        'Answer yes or no.<lmql:assistant/>'
    )
    [scores] = await lmql_choice(prompt, options=['Yes', 'No', 'yes', 'no'], model=model)
    return scores


async def conclusion(model, question, reasoning):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        'Answer:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=49, stop_1='\n', model=model, temperature=0.0)


async def discriminator(model, question, reasoning, result):
    prompt = (
        '<lmql:system/>You think in short steps, one sentence each, and then give a short answer.<lmql:user/>Why does a metal spoon feel colder than a wooden one in the same room?<lmql:assistant/>Next step: Both spoons have the temperature of the room, so the difference lies in how they take heat.\n'
        'Next step: Metal carries heat away from the skin much faster than wood does.\n'
        f'Answer: Metal draws heat from the hand faster than wood.<lmql:user/>{question}<lmql:assistant/>{reasoning}\n'
        f'Answer: {result}<lmql:user/>Question: Does each step follow from the ones before it, and the answer from the steps?\n'
        'Answer yes or no.<lmql:assistant/>'
    )
    [scores] = await lmql_choice(prompt, options=['Yes', 'No', 'yes', 'no'], model=model)
    return scores
