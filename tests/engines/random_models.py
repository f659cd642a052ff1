"""Tiny GGUFs with random weights, for each kind of cache and of vocabulary."""

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

WIDTH, HEADS, STATE, RANK, KERNEL, GROUPS = 64, 2, 8, 4, 4, 2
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
# Each layer attends or is recurrent. gemma3 has a sliding window of 8.
LAYERS = {"llama": "aa", "gemma3": "aaaaaa", "mamba": "rr"}
LAYERS |= dict.fromkeys(["jamba", "lfm2", "qwen35", "granitehybrid"], "ra")
MARKUP = dict.fromkeys(["<s>", "</s>", "<|turn|>", "<|end|>"], gguf.TokenType.CONTROL)
MARKUP |= dict.fromkeys(["<think>", "</think>"], gguf.TokenType.USER_DEFINED)


def write_model(path, architecture="llama", template=TEMPLATE, vocabulary="sentencepiece"):
    writer = gguf.GGUFWriter(path, architecture)
    size = {"sentencepiece": _add_sentencepiece, "bpe": _add_bpe}[vocabulary](writer)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    if template:
        writer.add_chat_template(template)
    layers = LAYERS[architecture]
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(len(layers))
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(0 if architecture == "mamba" else HEADS)
    writer.add_head_count_kv([HEADS if kind == "a" or architecture == "qwen35" else 0 for kind in layers])
    writer.add_layer_norm_rms_eps(1e-5)
    if architecture == "gemma3":
        writer.add_sliding_window(8)
    if architecture == "lfm2":
        writer.add_shortconv_l_cache(KERNEL)
    elif "r" in layers:
        writer.add_ssm_conv_kernel(KERNEL)
        writer.add_ssm_inner_size(RANK * STATE if architecture == "qwen35" else 2 * WIDTH)
        writer.add_ssm_state_size(STATE)
        writer.add_ssm_time_step_rank(RANK)
    if architecture in ("qwen35", "granitehybrid"):
        writer.add_ssm_group_count(GROUPS)
    if architecture == "qwen35":
        writer.add_rope_dimension_sections([6, 5, 5, 0])
        writer.add_uint32("qwen35.full_attention_interval", 2)
    shapes = {
        "token_embd.weight": (size, WIDTH),
        "output.weight": (size, WIDTH),
        ("token_embd_norm.weight" if architecture == "lfm2" else "output_norm.weight"): (WIDTH,),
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


def _add_sentencepiece(writer):
    kind = gguf.TokenType
    tokens = {"<unk>": kind.UNKNOWN} | MARKUP
    tokens |= {f"<0x{byte:02X}>": kind.BYTE for byte in range(256)} | dict.fromkeys(PIECES, kind.NORMAL)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([float(len(token)) for token in tokens])
    writer.add_add_bos_token(True)
    return len(tokens)


def _add_bpe(writer):
    kind, letters = gguf.TokenType, bytes_to_unicode()
    words = [letters[ord(" ")] + word for word in WORDS] + ["." + letters[ord("\n")], '":']
    merges = {word[: end + 1]: f"{word[:end]} {word[end]}" for word in words for end in range(1, len(word))}
    tokens = {"<pad>": kind.CONTROL} | MARKUP | dict.fromkeys([*letters.values(), *merges], kind.NORMAL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_merges(list(merges.values()))
    return len(tokens)


def _layer(architecture, kind):
    square = (WIDTH, WIDTH)
    weights, others = {"attn_norm": (WIDTH,)}, {}
    if kind == "a":
        weights |= dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], square)
    else:
        mixer, others = _recurrent_mixer(architecture)
        weights |= mixer
    if architecture != "mamba":
        weights |= {"post_attention_norm" if architecture == "qwen35" else "ffn_norm": (WIDTH,)}
        weights |= dict.fromkeys(["ffn_gate", "ffn_up", "ffn_down"], square)
    if architecture == "jamba" and kind == "r":
        weights |= {"ssm_dt_norm": (RANK,), "ssm_b_norm": (STATE,), "ssm_c_norm": (STATE,)}
    if architecture == "gemma3":
        weights |= dict.fromkeys(["post_attention_norm", "post_ffw_norm"], (WIDTH,))
    if architecture in ("gemma3", "lfm2", "qwen35") and kind == "a":
        weights |= dict.fromkeys(["attn_q_norm", "attn_k_norm"], (WIDTH // HEADS,))
    if architecture == "qwen35" and kind == "a":
        weights["attn_q"] = (2 * WIDTH, WIDTH)  # With its gate.
    return {f"{name}.weight": shape for name, shape in weights.items()} | others


def _recurrent_mixer(architecture):
    """Its weights, and the tensors whose names have another ending."""
    inner, grouped = 2 * WIDTH, 2 * GROUPS * STATE
    if architecture == "lfm2":
        shapes = {"conv": (WIDTH, KERNEL), "in_proj": (3 * WIDTH, WIDTH), "out_proj": (WIDTH, WIDTH)}
        return {f"shortconv.{name}": shape for name, shape in shapes.items()}, {}
    if architecture == "qwen35":
        values = RANK * STATE
        weights = {"attn_qkv": (grouped + values, WIDTH), "attn_gate": (values, WIDTH)}
        weights |= {
            "ssm_conv1d": (grouped + values, KERNEL),
            "ssm_norm": (STATE,),
            "ssm_out": (WIDTH, values),
        }
        weights |= dict.fromkeys(["ssm_alpha", "ssm_beta"], (RANK, WIDTH))
        return weights, dict.fromkeys(["ssm_dt.bias", "ssm_a"], (RANK,))
    if architecture == "granitehybrid":
        weights = {"ssm_in": (2 * inner + grouped + RANK, WIDTH), "ssm_conv1d": (inner + grouped, KERNEL)}
        weights |= {"ssm_norm": (GROUPS, inner // GROUPS), "ssm_out": (WIDTH, inner)}
        others = {"ssm_conv1d.bias": (inner + grouped,), "ssm_dt.bias": (RANK,)}
        return weights, others | dict.fromkeys(["ssm_a", "ssm_d"], (RANK, 1))
    weights = {"ssm_in": (2 * inner, WIDTH), "ssm_conv1d": (inner, KERNEL), "ssm_out": (WIDTH, inner)}
    weights |= {"ssm_x": (RANK + 2 * STATE, inner), "ssm_dt": (inner, RANK)}
    others = dict.fromkeys(["ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"], (inner,))
    return weights, others | {"ssm_a": (inner, STATE)}
