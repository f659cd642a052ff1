callback_prompt: {suffix: 'The count is '}
conclusion: {type: int, max_tokens: 4}
validation:
  items:
    - {call: 'checks.py:count_is_right', proves: true}
revise: {max: 2}
