callback_prompt: {suffix: "JSON:"}
conclusion: {json: "${shape}", max_tokens: 256}
choose: agreement
eval: {grade: 'fields.py:slot_f1'}
