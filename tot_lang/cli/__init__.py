"""The tot command: arguments in, text out."""
