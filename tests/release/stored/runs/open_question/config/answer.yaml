# No code can check an open question, so the answer is always unverified.
conclusion: {max_tokens: 48}
discriminator: true
choose: agreement
