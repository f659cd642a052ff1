# The world gives the answer, an expression, and proves it in exact fractions.
