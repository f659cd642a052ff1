# yaml-language-server: $schema=.schema/reasoning.json
steps: []
