# yaml-language-server: $schema=.schema/initial.json
inputs: {message: str}
preamble: Each message goes to one team, which is billing, delivery or login.
prompt: 'Message: ${message}'
