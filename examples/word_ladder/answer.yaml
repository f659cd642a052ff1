# The world gives the answer, and proves it.
