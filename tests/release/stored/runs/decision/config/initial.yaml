description: Choose among options. An advocate argues for each, and a skeptic holds each to every fact.
inputs:
  question: str
  options: {type: 'list[str]', description: 'One a line, or separated by commas.'}
  facts: {type: 'list[str]', description: 'One a line, or separated by commas.'}
prompt: |
  An advocate argues for each option, and a skeptic checks it against each fact.

  Question: How should I get to the airport?
  Option: Cycle there
  Advocate: It costs nothing and I choose when to leave.
  Fact: I have two heavy suitcases.
  Skeptic: For "Cycle there", this fact is bad
  Fact: I want to spend little.
  Skeptic: For "Take a taxi", this fact is bad
  Fact: I want to spend little.
  Skeptic: For "Cycle there", this fact is good
  Assumption: "Cycle there" is right only if the luggage can be sent ahead.

  Question: Which pet should we get?
  Option: A cat
  Advocate: A cat is content indoors and needs no walks.
  Fact: We live in a small flat.
  Skeptic: For "A cat", this fact is good
  Fact: Our car is blue.
  Skeptic: For "A large dog", this fact is irrelevant
  Fact: We live in a small flat.
  Skeptic: For "A large dog", this fact is bad
  Fact: We love long walks.
  Skeptic: For "A large dog", this fact is good
  Assumption: "A cat" is right only if nobody in the house is allergic to fur.

  Question: ${question}
