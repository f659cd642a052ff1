"""A Query in, text or probabilities out."""
