world: checks.py:Hearing
# Without history the skeptic sees one fact at a time, and is swayed by neither the advocate nor earlier findings.
thought: {prompt: '${state.cue}', history: false, max_tokens: 40, temperature: 0}
search: {strategy: 'checks.py:hear_every_option', width: 20, branches: 20, max_iterations: null, stop: exhaust}
