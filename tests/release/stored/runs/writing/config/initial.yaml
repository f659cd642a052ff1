description: Write a short passage. Plans are put to a vote, and then the passages written from the best.
inputs:
  task: {type: str, description: 'What to write, with any constraints.'}
chat: true
preamble: You first give a plan of one sentence, and then write the passage, as one paragraph.
examples:
  - inputs: {task: Write about a lighthouse at the end of its working life.}
    thoughts:
      - Open on the last night of the lamp, recall the ships it saved, and end with the dark sea.
      - >-
        On its last night the lamp turned as it always had. For ninety years it had steered trawlers past
        the reef, and not one of their crews had climbed its stairs. At dawn a technician threw the switch,
        and that evening the sea went dark from shore to shore.
prompt: ${task}
