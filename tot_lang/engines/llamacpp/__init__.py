"""Embedded llama.cpp, with one KV cache shaped like the tree."""
