# yaml-language-server: $schema=.schema/initial.json
inputs: {text: str}
examples: {from: rows.jsonl, pick: nearest, k: 4}     # a row is never its own example
prompt: 'Text: ${text}'
