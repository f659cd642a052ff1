world: checks.py:Draft
steps:
  - {prompt: 'Plan: ', max_tokens: 60}
  - {prompt: 'Passage: ', max_tokens: 220}
graded:
  items:
    - {vote: 'Which one serves the task best?', rounds: 2}
search: {strategy: beam, width: 1, branches: 3}
