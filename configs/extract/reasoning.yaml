# The objects are the branches. The first is the model's likeliest, and the others are sampled.
steps: []
graded:
  items: [{likelihood: true}]
search: {branches: 4, temperature: 0.7, widen: false}
