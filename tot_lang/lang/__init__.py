"""YAML with positions, to a checked spec, to a compiled Program. No model is loaded here."""
