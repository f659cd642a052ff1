"""The select, review, generate, evaluate loop and its strategies."""
