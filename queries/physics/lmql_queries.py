'The queries of the tree physics, for LMQL. Written by `tot compile`.'

import lmql


@lmql.query
async def lmql_choice(prompt, options):
    '''lmql
    "{prompt}"
    return await context.score(options, model=context.interpreter.model)
    '''


def opening(problem):
    return (
        'Problem: A trolley speeds up from 2 m/s to 11 m/s in 6 s. Find its acceleration.\n'
        'Asked for: acceleration\n'
        'Skill: constant acceleration\n'
        'Given: initial speed = 2 m/s, final speed = 11 m/s, time = 6 s\n'
        'Result: acceleration = 1.5 m/s^2\n'
        'Answer: 1.5 m/s^2\n'
        '\n'
        'Problem: A 0.25 kg block hangs on a spring of stiffness 100 N/m. How long does one oscillation take?\n'
        'Asked for: time\n'
        'Skill: spring period\n'
        'Given: mass = 0.25 kg, spring constant = 100 N/m\n'
        'Result: period = 0.3142 s\n'
        'Answer: 0.3142 s\n'
        '\n'
        'Problem: Differentiate `y = a sin(3u)` with respect to u.\n'
        'Asked for: formula\n'
        'Skill: derivative\n'
        'Given: function = y = a sin(3u), variable = u\n'
        'Result: derivative = 3a*cos(3u)\n'
        'Answer: 3a*cos(3u)\n'
        '\n'
        'Problem: A 70 kg climber stands on one boot of area 0.02 m^2. What pressure is under the boot?\n'
        'Asked for: pressure\n'
        'Skill: weight\n'
        'Given: mass = 70 kg\n'
        'Result: weight = 686.5 N\n'
        'Skill: pressure\n'
        'Given: force = 686.5 N, area = 0.02 m^2\n'
        'Result: pressure = 34320 Pa\n'
        'Answer: 34320 Pa\n'
        '\n'
        f'Problem: {problem}'
    )


async def first_thought(model, problem, state_cue, moves):
    prompt = opening(problem) + (
        '\n'
        f'{state_cue}:'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores


async def thought(model, problem, reasoning, state_cue, moves):
    prompt = opening(problem) + (
        '\n'
        f'{reasoning}\n'
        f'{state_cue}:'
    )
    [scores] = await lmql_choice(prompt, options=[' ' + move for move in moves], model=model)
    return scores
