"""`tot serve`: live searches over HTTP."""
