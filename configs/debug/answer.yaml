# The world gives the answer, a unified diff, and proves it by running the tests with and without it.
explain:
  prompt: "\nThis patch makes the tests pass:\n${result}\nThe bug was that"
  max_tokens: 48
