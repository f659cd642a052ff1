description: Combine numbers with + - * / to make a target, using each once.
inputs:
  numbers: {type: 'list[int]', description: 'Such as "4 9 10 13".'}
  target: {type: int, default: 24}
# The numbers appear in each step's prompt, so this opening is cached once for every puzzle.
prompt: |
  Combine two numbers in each step until one is left. It must equal the goal.

  Goal 10, from 2 3 4: 2 * 3
  Goal 10, from 4 6: 4 + 6
  Goal 18, from 1 2 5 7: 7 - 1
  Goal 18, from 2 5 6: 5 - 2
  Goal 18, from 3 6: 3 * 6
