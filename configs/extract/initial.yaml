description: The fields of a JSON schema that a text states, each copied from it word for word.
inputs:
  text: {type: str, description: The text to read.}
  schema: {type: json, description: The JSON Schema of an object.}
prepare: fields.py:prepare
preamble: Each JSON object has only the fields that its text states, in the text's own words and order.
# Most of their fields stay empty, which a small model must be shown.
examples:
  - inputs:
      text: Send two boxes of blue pens to Maria Lopez by Friday
      schema:
        properties:
          address: {type: string}
          color: {type: string}
          deadline: {type: string}
          phone: {type: string}
          price: {type: string}
          product: {type: string}
          quantity: {type: string}
          recipient: {type: string}
          sender: {type: string}
    answer: {quantity: two, color: blue, product: pens, recipient: Maria Lopez, deadline: Friday}
  - inputs:
      text: Could you put on something by Nina Simone?
      schema:
        properties:
          album: {type: string}
          artist: {type: string}
          device: {type: string}
          genre: {type: string}
          song_title: {type: string}
          year: {type: string}
    answer: {artist: Nina Simone}
  - inputs:
      text: We are hiring a night nurse at St Anne's Hospital, with at least 3 years behind her.
      schema:
        properties:
          contact_email: {type: string}
          employer: {type: string}
          job_title: {type: string}
          salary: {type: number}
          start_date: {type: string}
          years_of_experience: {type: integer}
    answer: {job_title: night nurse, employer: St Anne's Hospital, years_of_experience: 3}
prompt: |
  Fields: ${fields}
  Text: ${text}
