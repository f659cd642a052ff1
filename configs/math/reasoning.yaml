# One thought is a whole working, so that the lines that vote are independent of each other.
steps:
  - stop: ["The answer is", "####"]
    max_tokens: 120
    temperature: 0.7
    tools:
      calculator:
        between: ["<<", "="]
        call: tot_lang.tools.calculator:calculate
        insert: "${value}>>${value}"  # Models know this form, and would otherwise copy the value themselves.
graded:
  items: [{likelihood: true}]
search: {width: 4, branches: 4, max_iterations: 6}
