# The world gives the answer, the whole solution set, and proves it.
