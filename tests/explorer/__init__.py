"""A package, so that the browser closes after these tests: until then, its event loop holds the thread."""
