"""Examples from a file: its rows, their index, and picking some for a problem."""
