"""Models behind a server or a command line, and the emulation of what they lack."""
