world: checks.py:Hearing
thought: {prompt: '${state.cue}', max_tokens: 40, temperature: 0}
search: {strategy: 'checks.py:hear_every_option', width: 20, branches: 20, max_iterations: null, stop: exhaust}
