callback_prompt: {suffix: "```python\n${shown}"}
conclusion:
  # Indented lines. It may end after a line break, or else the mask would force a further line.
  regex: '(\n+${indent}[^\n]*)+\n*[ \t]*'
  max_tokens: 128
callback_fn: stubs.py:source
validation:
  items: [{call: "checks.py:passes", proves: true, timeout: 300}]
revise:
  max: 1
  branches: 1
  prompt: "```\nThat is wrong: ${reason}\nHere is a different solution, which passes."
# A few tests pass wrong functions too, so those that pass vote by what they give on other arguments.
choose: agreement
same_by: checks.py:outputs
reward: checks.py:soundness
eval: {grade: "checks.py:passes_hidden", timeout: 300}
