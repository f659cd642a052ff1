# yaml-language-server: $schema=.schema/reasoning.json
thought:
  prompt: '- '
  choice: ${words}              # or regex, json, grammar; left out, one free line
vital:                          # a thought that fails one of these dies
  items:
    - {call: 'checks.py:may_come_next'}
graded:                         # these decide which thoughts are followed first
  items:
    - {likelihood: true}
    # - The words so far are in alphabetical order.     # text is a question to the model
stopping:                       # when is there an answer to give?
  items:
    - {call: 'checks.py:all_placed'}
search: {strategy: best_first, width: 2, branches: 3, max_iterations: 100}
budget: {seconds: 120}
