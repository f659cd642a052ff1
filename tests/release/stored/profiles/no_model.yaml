version: 1
default: first
roles: {plan: first, generate: first, evaluate: second, review: second}
models:
  first: {model: random, fallback: second}
  second: {model: random, price: {input: 3, output: 15}}
