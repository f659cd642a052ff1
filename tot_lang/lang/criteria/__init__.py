"""How thoughts and answers are judged. A kind of criterion is one class here, and its key in the spec."""
