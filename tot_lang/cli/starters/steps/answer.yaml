# yaml-language-server: $schema=.schema/answer.json
conclusion: {choice: [done]}
callback_prompt: {suffix: 'That is '}
callback_fn: checks.py:placed
validation:
  items:
    - {call: 'checks.py:is_sorted', proves: true}     # only a check that proves makes an answer verified
