callback_prompt: {suffix: "JSON:"}
conclusion: {json: "${shape}", max_tokens: 256}
