# yaml-language-server: $schema=.schema/initial.json
description: Put words in alphabetical order.
inputs:
  words: list[str]
examples:
  - inputs: {words: [sun, cloud, rain]}
    thoughts: [cloud, rain, sun]
    answer: done
  - inputs: {words: [oak, elm, pine, ash]}
    thoughts: [ash, elm, oak, pine]
    answer: done
prompt: |
  Words: ${words}
  In alphabetical order:
