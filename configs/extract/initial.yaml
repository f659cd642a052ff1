description: The fields of a JSON schema that a text states, each copied from it word for word.
inputs:
  text: {type: str, description: The text to read.}
  schema: {type: json, description: The JSON Schema of an object.}
prepare: fields.py:prepare
preamble: ${guide}Each JSON object has only the fields that its text states, in the text's own words and order.
examples:
  - inputs:
      text: Send two boxes of blue pens to Maria Lopez by Friday
      schema:
        properties:
          color: {type: string}
          deadline: {type: string}
          product: {type: string}
          quantity: {type: string}
          recipient: {type: string}
    answer: {quantity: two, color: blue, product: pens, recipient: Maria Lopez, deadline: Friday}
  - inputs:
      text: Could you put on something by Nina Simone?
      schema:
        properties:
          artist: {type: string}
    answer: {artist: Nina Simone}
  - inputs:
      text: We are hiring a night nurse at St Anne's Hospital, with at least 3 years behind her.
      schema:
        properties:
          employer: {type: string}
          job_title: {type: string}
          years_of_experience: {type: integer}
    answer: {job_title: night nurse, employer: St Anne's Hospital, years_of_experience: 3}
prompt: |
  Text: ${text}
