# The world gives the answer. Right arithmetic does not prove that the steps fit the problem, so it is unverified.
