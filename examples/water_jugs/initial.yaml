description: Measure out an amount of water with unmarked jugs.
inputs: {sizes: 'list[int]', goal: int}
prompt: |
  Jugs of ${sizes} litres start empty. Get exactly ${goal} litres into one of them.
