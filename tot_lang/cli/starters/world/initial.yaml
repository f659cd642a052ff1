# yaml-language-server: $schema=.schema/initial.json
inputs: {goal: int}
prompt: |
  Start at 1, and reach ${goal}.
