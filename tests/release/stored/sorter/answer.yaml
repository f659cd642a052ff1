conclusion: {regex: '[A-Za-z]+(, [A-Za-z]+)*'}
callback_prompt: {suffix: 'On one line: '}
callback_fn: checks.py:to_list
validation:
  items:
    - {call: 'checks.py:is_sorted', proves: true}     # only a check that proves makes an answer verified
revise: {max: 1}
