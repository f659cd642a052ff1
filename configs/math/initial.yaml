description: Solve a maths problem in several steps, with a calculator, and return the answer that most lines agree on.
inputs:
  problem: {type: str, description: "The problem in words, with its question."}
prepare: checks.py:read
chat: true
preamble: Solve each problem step by step. Do every calculation between << and >>.
examples:
  - inputs:
      problem: >-
        A ferry has 3 decks with 40 seats each. On Monday 85 people board it, and a fifth of them stand.
        How many seats stay empty?
    thoughts:
      - |-
        The ferry has <<3*40=120>>120 seats.
        A fifth of the people stand, which is <<85/5=17>>17 people.
        So the number who sit is <<85-17=68>>68.
        That leaves <<120-68=52>>52 empty seats.
    answer: "52"
  - inputs:
      problem: >-
        A lamp costs $60 and a rug costs $15 more than the lamp. Noor buys both and gets 20% off.
        How much change does she get from $150?
    thoughts:
      - |-
        The rug costs $<<60+15=75>>75.
        Together they cost $<<60+75=135>>135.
        The discount is $<<135*20/100=27>>27.
        So she pays $<<135-27=108>>108.
        Her change is $<<150-108=42>>42.
    answer: "42"
  - inputs:
      problem: >-
        Ivo gave half of his plums to a neighbor and then ate 4. He has 9 left. His sister picked three times
        as many plums as he did. How many did they pick in all?
    thoughts:
      - |-
        Before he ate 4, Ivo had <<9+4=13>>13 plums.
        That was half of what he picked, so he picked <<13*2=26>>26.
        His sister picked <<3*26=78>>78.
        In all they picked <<26+78=104>>104 plums.
    answer: "104"
prompt: ${problem}
