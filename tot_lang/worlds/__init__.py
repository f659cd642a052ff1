"""Rules and verifiers: the code that has the last word."""
