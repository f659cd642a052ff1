# The world gives the answer, the grid's rows. No code can tell that a word suits its clue, so it is never verified.
