'The queries of the tree decision, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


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


async def first_thought(model, question, state_cue, moves):
    prompt = opening(question) + (
        '\n'
        f'{state_cue}'
    )
    [scores] = await lmql_choice(prompt, options=['' + move for move in moves], model=model)
    return scores


async def thought(model, question, state_cue, moves):
    prompt = opening(question) + (
        '\n'
        f'{state_cue}'
    )
    [scores] = await lmql_choice(prompt, options=['' + move for move in moves], model=model)
    return scores
