# The world gives the answer. It stays unverified: code cannot tell whether a skill was the right one.
