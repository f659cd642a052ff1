version: 1
default: local                  # a label under models, or a model as --model takes it
roles: {review: big}            # plan, generate, evaluate (thoughts), review (final answers)
models:
  local:
    model: llama-server
    address: http://gpu-box:8080
    fallback: hf:HuggingFaceTB/SmolLM2-360M-Instruct
  big:
    model: openai-compatible:some-model@https://models.example/v1
    key_env: MODELS_KEY
    price: {input: 3, output: 15, cached: 0.3}
