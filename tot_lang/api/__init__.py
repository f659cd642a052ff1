"""The only wiring: a tree is compiled, given an engine and a log, and run."""
