"""Code that any tree may name or import: a calculator, and Python run under limits."""
