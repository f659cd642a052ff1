"""The LMQL runtime: queries run on the lmql package, and lmql runs on the embedded engine."""
