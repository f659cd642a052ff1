steps: []
search: {branches: 1, widen: false}
