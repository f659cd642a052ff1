# yaml-language-server: $schema=.schema/answer.json
callback_prompt: {suffix: 'Team:'}
conclusion: {choice: [billing, delivery, login]}
