# Right arithmetic does not prove that the steps fit the problem, so the answer is never verified.
callback_prompt: {suffix: "The answer is"}
conclusion: {regex: '-?[0-9]+(\.[0-9]+|/[1-9][0-9]*)?', max_tokens: 24}
callback_fn: checks.py:number
choose: agreement
