callback_prompt: {suffix: 'So the meeting starts at '}
conclusion: {choice: '${starts}'}
validation:
  items:
    - {call: checks.py:suits_everyone, proves: true}
revise: {max: 20}  # After a rejected start, the next likeliest is tried.
