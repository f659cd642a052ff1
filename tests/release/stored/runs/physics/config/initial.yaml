description: Solve a physics problem with skills that the model picks and SymPy computes, units checked.
inputs:
  problem: {type: str, description: 'Quantities with their units; formulas between backticks.'}
  unit: {type: str, default: '', description: 'The unit of the answer, unless the problem says it.'}
  steps: {type: int, default: 2, description: 'How many skills may follow one another, from 1 to 3.'}
examples:
  - |
    Problem: A trolley speeds up from 2 m/s to 11 m/s in 6 s. Find its acceleration.
    Asked for: acceleration
    Skill: constant acceleration
    Given: initial speed = 2 m/s, final speed = 11 m/s, time = 6 s
    Result: acceleration = 1.5 m/s^2
    Answer: 1.5 m/s^2
  - |
    Problem: A 0.25 kg block hangs on a spring of stiffness 100 N/m. How long does one oscillation take?
    Asked for: time
    Skill: spring period
    Given: mass = 0.25 kg, spring constant = 100 N/m
    Result: period = 0.3142 s
    Answer: 0.3142 s
  - |
    Problem: Differentiate `y = a sin(3u)` with respect to u.
    Asked for: formula
    Skill: derivative
    Given: function = y = a sin(3u), variable = u
    Result: derivative = 3a*cos(3u)
    Answer: 3a*cos(3u)
  - |
    Problem: A 70 kg climber stands on one boot of area 0.02 m^2. What pressure is under the boot?
    Asked for: pressure
    Skill: weight
    Given: mass = 70 kg
    Result: weight = 686.5 N
    Skill: pressure
    Given: force = 686.5 N, area = 0.02 m^2
    Result: pressure = 34320 Pa
    Answer: 34320 Pa
prompt: |
  Problem: ${problem}
