"""Tiny GGUFs with random weights, one for each kind of cache, with a SentencePiece vocabulary."""

import gguf
import numpy as np

WIDTH, HEADS, STATE, RANK, KERNEL = 64, 2, 8, 4, 4
WORDS = ["the", "yes", "no", "a", "cat", "The", "is", "name", "one", "two"]
PIECES = [
    *sorted({"▁" + word[:end] for word in WORDS for end in range(len(word) + 1)}),
    *map(chr, range(33, 127)),
    *(".\n", "END", "EN", "th", "thi", "thin", "think", '":', "10"),
]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


def write_model(path, architecture="llama", template=TEMPLATE):
    """llama has plain attention, gemma3 a sliding window of 8, mamba is recurrent and jamba hybrid."""
    writer = gguf.GGUFWriter(path, architecture)
    size = _add_vocabulary(writer)
    if template:
        writer.add_chat_template(template)
    layers = {"mamba": "rr", "jamba": "ra", "gemma3": "aaaaaa"}.get(architecture, "aa")
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(len(layers))
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(0 if architecture == "mamba" else HEADS)
    writer.add_head_count_kv([HEADS if kind == "a" else 0 for kind in layers])
    writer.add_layer_norm_rms_eps(1e-5)
    if architecture == "gemma3":
        writer.add_sliding_window(8)
    if "r" in layers:
        writer.add_ssm_conv_kernel(KERNEL)
        writer.add_ssm_inner_size(2 * WIDTH)
        writer.add_ssm_state_size(STATE)
        writer.add_ssm_time_step_rank(RANK)
    shapes = {
        "token_embd.weight": (size, WIDTH),
        "output.weight": (size, WIDTH),
        "output_norm.weight": (WIDTH,),
    }
    for index, kind in enumerate(layers):
        shapes |= {f"blk.{index}.{name}": shape for name, shape in _layer(architecture, kind).items()}
    rng = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = np.ones(shape) if "norm" in name else rng.normal(size=shape) / np.sqrt(shape[-1])
        writer.add_tensor(name, (-abs(values) if name.endswith("ssm_a") else values).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_vocabulary(writer):
    kind = gguf.TokenType
    tokens = {"<unk>": kind.UNKNOWN} | dict.fromkeys(["<s>", "</s>", "<|turn|>", "<|end|>"], kind.CONTROL)
    tokens |= dict.fromkeys(["<think>", "</think>"], kind.USER_DEFINED)
    tokens |= {f"<0x{byte:02X}>": kind.BYTE for byte in range(256)} | dict.fromkeys(PIECES, kind.NORMAL)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([float(len(token)) for token in tokens])
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_add_bos_token(True)
    return len(tokens)


def _layer(architecture, kind):
    square, inner = (WIDTH, WIDTH), 2 * WIDTH
    weights, others = {"attn_norm": (WIDTH,)}, {}
    if kind == "a":
        weights |= dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], square)
    else:
        weights |= {"ssm_in": (2 * inner, WIDTH), "ssm_conv1d": (inner, KERNEL), "ssm_out": (WIDTH, inner)}
        weights |= {"ssm_x": (RANK + 2 * STATE, inner), "ssm_dt": (inner, RANK)}
        others = dict.fromkeys(["ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"], (inner,)) | {
            "ssm_a": (inner, STATE)
        }
    if architecture != "mamba":
        weights |= {"ffn_norm": (WIDTH,)} | dict.fromkeys(["ffn_gate", "ffn_up", "ffn_down"], square)
    if architecture == "jamba" and kind == "r":
        weights |= {"ssm_dt_norm": (RANK,), "ssm_b_norm": (STATE,), "ssm_c_norm": (STATE,)}
    if architecture == "gemma3":
        weights |= dict.fromkeys(["post_attention_norm", "post_ffw_norm"], (WIDTH,))
        weights |= dict.fromkeys(["attn_q_norm", "attn_k_norm"], (WIDTH // HEADS,))
    return {f"{name}.weight": shape for name, shape in weights.items()} | others
