description: What several test results prove when the tests' dependence is unknown.
inputs:
  prevalence: {type: float, description: 'The chance of the condition before any test, such as 0.01.'}
  sensitivities: {type: 'list[float]', description: 'For each test, how often it is positive with the condition.'}
  false_positive_rates: {type: 'list[float]', description: 'For each test, how often it is positive without it.'}
  results: {type: 'list[str]', default: null, description: 'Such as "positive,negative". Left out: all positive.'}
  joint_sensitivity:
    type: float
    default: null
    description: How often exactly these results occur together with the condition, if that was measured.
  joint_false_positive_rate:
    type: float
    default: null
    description: How often exactly these results occur together without it, if that was measured.
prompt: |
  How likely is the condition, given these results?
