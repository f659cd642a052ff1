# yaml-language-server: $schema=.schema/reasoning.json
world: checks.py:Reach                                # it lists the moves, judges each state and gives the answer
thought: {after: " gives ${state.number}\n"}
search: {width: 1, max_iterations: 500}
