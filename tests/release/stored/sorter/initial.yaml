description: Put words in alphabetical order.
inputs:
  words: list[str]
examples:
  - inputs: {words: [sun, cloud, rain]}
    thoughts: [cloud, rain, sun]
    answer: cloud, rain, sun
  - inputs: {words: [oak, elm, pine, ash]}
    thoughts: [ash, elm, oak, pine]
    answer: ash, elm, oak, pine
prompt: |
  Words: ${words}
  In alphabetical order:
