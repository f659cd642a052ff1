'The queries of the tree writing, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


async def step_1(model, task):
    prompt = (
        '<lmql:system/>You first give a plan of one sentence, and then write the passage, as one paragraph.<lmql:user/>Write about a lighthouse at the end of its working life.<lmql:assistant/>Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
        f'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.<lmql:user/>{task}<lmql:assistant/>Plan:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=61, stop_1='\n', model=model, temperature=0.8)


async def step_2(model, task, reasoning):
    prompt = (
        '<lmql:system/>You first give a plan of one sentence, and then write the passage, as one paragraph.<lmql:user/>Write about a lighthouse at the end of its working life.<lmql:assistant/>Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
        f'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.<lmql:user/>{task}<lmql:assistant/>{reasoning}\n'
        'Passage:'
    )
    return await lmql_text(prompt, pattern=' [ \\t]*\\S[\\s\\S]*', limit=221, stop_1='\n', model=model, temperature=0.8)


async def graded_0(model, task, reasoning, first, second):
    prompt = (
        '<lmql:system/>You first give a plan of one sentence, and then write the passage, as one paragraph.<lmql:user/>Write about a lighthouse at the end of its working life.<lmql:assistant/>Plan: Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.\n'
        f'Passage: On its last night the lamp turned as it always had. For ninety years it had steered trawlers past the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch, and that evening the sea went dark from shore to shore.<lmql:user/>{task}<lmql:assistant/>{reasoning}<lmql:user/>Candidates:\n'
        f'A. {first}\n'
        f'B. {second}\n'
        'Question: Which one serves the task best?\n'
        'Answer with one letter.<lmql:assistant/>'
    )
    [scores] = await lmql_choice(prompt, options=['A', 'B'], model=model)
    return scores
