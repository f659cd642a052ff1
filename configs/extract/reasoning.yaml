# The objects are the branches. The first is the model's likeliest; any more are sampled, and vote.
steps: []
graded:
  items: [{likelihood: true}]
search: {branches: 1, widen: false}
