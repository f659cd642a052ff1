description: Solve an arithmetic word problem. The model picks the steps, and code does the arithmetic.
inputs:
  problem: {type: str, description: "The problem in English, with its question."}
examples:
  - |
    Problem: A library owns 84 novels and 37 atlases. It lends out 29 novels. How many novels remain?
    84 - 29 = 55
    Answer: 55
  - |
    Problem: A crate holds 6 melons. How many crates does a grocer need for 78 melons?
    78 / 6 = 13
    Answer: 13
  - |
    Problem: Ines buys 7 tickets at 9 dollars each and a map for 4 dollars. How much does she spend?
    7 * 9 = 63
    63 + 4 = 67
    Answer: 67
prompt: |
  Problem: ${problem}
