description: Solve an equation step by step, with every step checked to keep its solutions.
inputs:
  equation: {type: str, description: 'In one real unknown, such as "3(x + 1) = x^2 - 7".'}
examples:
  - |
    Solve 7x - 4 = 2x + 11
    - subtract 2x: 5x - 4 = 11
    - add 4: 5x = 15
    - divide by 5: x = 3
    Answer: x = 3
  - |
    Solve x(x + 2) = 35
    - move everything to the left: x^2 + 2x - 35 = 0
    - factor: (x - 5)*(x + 7) = 0
    - set each factor to zero: x - 5 = 0 or x + 7 = 0
    - add 5: x = 5 or x + 7 = 0
    - subtract 7: x = 5 or x = -7
    Answer: x = -7 or x = 5
  - |
    Solve 6/(x - 1) = 2
    - multiply by x - 1: 6 = 2x - 2 if x ≠ 1
    - swap the sides: 2x - 2 = 6 if x ≠ 1
    - add 2: 2x = 8 if x ≠ 1
    - divide by 2: x = 4 if x ≠ 1
    - check the conditions: x = 4
    Answer: x = 4
  - |
    Solve x^2 + 6x - 1 = 0
    - use the quadratic formula: x = -sqrt(10) - 3 or x = -3 + sqrt(10)
    Answer: x = -sqrt(10) - 3 or x = -3 + sqrt(10)
  - |
    Solve 4x + 9 = 4(x + 2)
    - compare the sides: no solution
    Answer: no solution
prompt: |
  Solve ${equation}
