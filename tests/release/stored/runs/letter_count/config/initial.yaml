description: Count a letter in a word, one letter at a time.
inputs: {word: str, letter: str}
examples:
  - inputs: {word: level, letter: e}
    thoughts: ['no', 'yes', 'no', 'yes', 'no']
    answer: 2
  - inputs: {word: plum, letter: a}
    thoughts: ['no', 'no', 'no', 'no']
    answer: 0
prompt: |
  Go through "${word}" letter by letter and count each "${letter}".
