# yaml-language-server: $schema=.schema/answer.json
callback_prompt: {suffix: 'Order:'}
conclusion:
  json:
    type: object
    properties:
      quantity: {type: integer, minimum: 1}
      item: {type: string, x-span: text}              # only a passage of the text, so it cannot be invented
      city: {type: string, x-span: text}
    required: [quantity, item, city]
    additionalProperties: false
