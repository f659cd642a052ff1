description: Solve an arithmetic word problem. The model picks the steps, and code does the arithmetic.
inputs:
  problem: {type: str, description: "The problem in English, with its question."}
prepare: reading.py:read
examples:
  - inputs:
      problem: >-
        A library owns 84 novels and 37 atlases. It lends out 12 atlases and 29 novels. How many novels
        remain?
    thoughts: ["84 - 29", "Answer:", "55"]
  - inputs:
      problem: >-
        A florist has 15 lilies and 78 tulips. She ties the tulips in bunches of 6. How many bunches does
        she make?
    thoughts: ["78 / 6", "Answer:", "13"]
  - inputs:
      problem: >-
        Some boats lay in a harbor. After 14 boats sailed off, 23 were left. How many boats lay there at
        first?
    thoughts: ["23 + 14", "Answer:", "37"]
  - inputs:
      problem: >-
        Omar swam 18 laps on Friday, 25 laps on Saturday and 41 laps on Sunday. How many more laps did he
        swim on Sunday than on Friday?
    thoughts: ["41 - 18", "Answer:", "23"]
  - inputs:
      problem: >-
        A tank held 50 liters. Rain added 16 liters, and then a gardener used 9 liters. How many liters are
        in the tank now?
    thoughts: ["50 + 16", "Next:", "66 - 9", "Answer:", "57"]
  - inputs:
      problem: >-
        A hotel has 4 elevators and 7 floors. Each floor has 13 rooms. How many rooms does the hotel have?
    thoughts: ["7 * 13", "Answer:", "91"]
  - inputs:
      problem: >-
        Lena had 26 stamps and 8 coins. Her uncle sent her some more. Now she has 11 coins and 45 stamps.
        How many stamps did he send?
    thoughts: ["45 - 26", "Answer:", "19"]
  - inputs:
      problem: >-
        A choir has 19 tenors, 5 pianists and 22 altos. How many altos and tenors are there in all?
    thoughts: ["22 + 19", "Answer:", "41"]
  - inputs:
      problem: >-
        A pine is 32 feet tall. It is 5 feet taller than an oak. How tall is the oak?
    thoughts: ["32 - 5", "Answer:", "27"]
  - inputs:
      problem: >-
        Ines buys 3 tickets at 9 dollars each and a map for 4 dollars. How much does she spend?
    thoughts: ["3 * 9", "Next:", "27 + 4", "Answer:", "31"]
prompt: |
  Problem: ${problem}
