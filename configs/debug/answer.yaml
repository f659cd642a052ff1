# The world gives the answer, a unified diff, and proves it by running the tests with and without it.
