actions: [next_step, sub_question, rephrase, another_method, remaining_steps, summary]
novelty: true
revise: {max: 1, prompt: "That adds nothing new.\n"}
graded:
  items: [{likelihood: true}]
  along_path: mean
search: {strategy: mcts, width: 4, branches: 4, rollouts: 8, max_depth: 3, max_iterations: 40, temperature: 0.6}
budget: {seconds: 100}
