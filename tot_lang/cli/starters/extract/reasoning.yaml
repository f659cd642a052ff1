# yaml-language-server: $schema=.schema/reasoning.json
steps: []
search: {branches: 1}
