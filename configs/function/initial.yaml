description: Write the body of a Python function, so that it passes its tests.
executes: true
inputs:
  stub: {type: str, description: "Python source in which one function has only a docstring, pass or ... for a body."}
  tests: {type: str, description: "Assert statements, or test functions and classes."}
  seconds: {type: float, default: 2, description: The limit of CPU time for one run of the tests.}
  megabytes: {type: int, default: 1000, description: The memory limit for one run of the tests.}
prepare: stubs.py:read
chat: true
examples:
  - inputs:
      stub: |
        def longest_word(text):
            """Return the longest word of a sentence."""
      tests: assert longest_word("we like apples") == "apples"
    answer: "\n    return max(text.split(), key=len)"
  - inputs:
      stub: |
        def count_rises(numbers):
            """Count the items that are greater than the one before them."""
      tests: assert count_rises([3, 5, 4, 9]) == 2
    answer: "\n    count = 0\n    for i in range(1, len(numbers)):\n        if numbers[i] > numbers[i - 1]:\n            count += 1\n    return count"
  - inputs:
      stub: |
        def clip_all(values, top):
            """Lower each value that is above the top to the top."""
      tests: assert clip_all((4, 9, 6), 5) == (4, 5, 5)
    answer: "\n    clipped = [min(x, top) for x in values]\n    return tuple(clipped)"
prompt: |
  Complete this Python function.

  ${head}
  ${tail}
  It must pass these tests:
  ${asserts}
