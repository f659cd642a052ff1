"""What a shape means: the text that it allows, and whether a finished reply fits it."""
