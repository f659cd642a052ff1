description: Find the patch that fixes a failing test, by running the tests on copies of the project.
executes: true
inputs:
  project: {type: str, local: true, description: The project's folder. It is copied and never changed.}
  test: {type: str, local: true, description: 'A shell command that fails, such as "python -m pytest -x".'}
  patches:
    type: list[str]
    default: []
    local: true
    description: 'Unified diffs to try: files, or folders of them.'
  suspects:
    type: list[str]
    default: []
    local: true
    description: Where the model looks, as file, file:line or file:first-last. With no patches, every source file.
  symptom: {type: str, default: '', description: Text that the failing run prints.}
  protect:
    type: list[str]
    default: []
    local: true
    description: More paths that count as tests, such as "data/*".
  seconds: {type: float, default: 60, description: The time limit for one run of the tests.}
  megabytes: {type: int, default: 2000, description: The memory limit for one run of the tests.}
  reruns: {type: int, default: 2, description: 'How often a fix is run again, with and without the patch.'}
# The project appears in each step's prompt, so this opening is cached once.
prompt: |
  Each program has one wrong line. Find it and fix it.

  Test output:
  self.assertEqual(area(3, 4), 12)
  AssertionError: 7 != 12
  File shapes.py:
  1: def perimeter(width, height):
  2:     return 2 * (width + height)
  4: def area(width, height):
  5:     return width + height
  The bug is in line 5: return width + height
  Wrong line: return width + height
  Fixed line: return width * height

  Test output:
  self.assertEqual(initials(["Ann", "Bo"]), "AB")
  AssertionError: 'no' != 'AB'
  File names.py:
  1: def initials(names):
  2:     letters = [name[1] for name in names]
  3:     return "".join(letters)
  The bug is in line 2: letters = [name[1] for name in names]
  Wrong line: letters = [name[1] for name in names]
  Fixed line: letters = [name[0] for name in names]
