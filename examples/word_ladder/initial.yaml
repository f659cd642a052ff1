description: Turn one word into another, a letter at a time.
inputs:
  start: str
  goal: {type: str, default: warm}
examples:
  - inputs: {start: head, goal: tail}
    thoughts: [heal, teal, tell, tall, tail]
prompt: |
  Word ladder from ${start} to ${goal}, changing one letter at a time:
  ${start}
