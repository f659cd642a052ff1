description: Fill a crossword from its clues, with or without a word list.
inputs:
  puzzle: {type: str, description: "ipuz, or a 5x5 mini's ten clues, one a line: five across, then five down."}
  words: {type: str, default: null, description: 'A word list, one word a line.'}
# Each clue appears in its own step's prompt, so this opening is cached once for every puzzle.
prompt: |
  Crossword clues and their answers.

  Clue: A young horse
  Answer: foal
  Clue: To wander; to rove
  Answer: roam
  Clue: More tidy
  Answer: neater
  Clue: One who sings
  Answer: singer
  Clue: A Scottish lake
  Answer: loch
  Clue: Baked slowly in an oven
  Answer: roasted
  Clue: Birds of prey
  Answer: hawks
