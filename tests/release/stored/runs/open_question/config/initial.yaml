description: Answer any question by Monte Carlo search over kinds of step, and say how far the lines agree.
inputs:
  question: str
chat: true
preamble: You think in short steps, one sentence each, and then give a short answer.
examples:
  - inputs: {question: "Why does a metal spoon feel colder than a wooden one in the same room?"}
    thoughts:
      - Both spoons have the temperature of the room, so the difference lies in how they take heat.
      - Metal carries heat away from the skin much faster than wood does.
    answer: Metal draws heat from the hand faster than wood.
prompt: ${question}
