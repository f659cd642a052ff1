"""Write a Llama-like checkpoint as GGUF, some rows at a time and without torch."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which the weights are stored)
import numpy as np
from safetensors import SafetensorError, safe_open

from tot_lang.engines.llamacpp.checkpoint import Checkpoint, LlamaConfig, cannot_convert
from tot_lang.errors import ModelError

PRECISIONS = {
    "Q4_0": gguf.LlamaFileType.MOSTLY_Q4_0,
    "Q5_0": gguf.LlamaFileType.MOSTLY_Q5_0,
    "Q8_0": gguf.LlamaFileType.MOSTLY_Q8_0,
    "F16": gguf.LlamaFileType.MOSTLY_F16,
    "F32": gguf.LlamaFileType.ALL_F32,
}
_VALUES_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class _Tensor:
    source: str
    name: str
    shape: tuple[int, ...]
    rotary_heads: int = 0

    def stored_as(self, precision: str) -> gguf.GGMLQuantizationType:
        # The layers that read and write tokens lose the most by rounding.
        is_delicate = precision in ("Q4_0", "Q5_0") and not self.name.startswith("blk.")
        kind = gguf.GGMLQuantizationType["Q8_0" if is_delicate else precision]
        fits_blocks = len(self.shape) == 2 and self.shape[1] % gguf.GGML_QUANT_SIZES[kind][0] == 0
        return kind if fits_blocks else gguf.GGMLQuantizationType.F32


def convert(checkpoint: Checkpoint, weights: Sequence[Path], target: Path, precision: str = "Q8_0") -> None:
    tensors = list(_tensors(checkpoint.config))
    holders: dict[str, Path] = {}
    for path in weights:
        with _opened(path) as file:
            holders |= dict.fromkeys(file.keys(), path)
    _check_weights(checkpoint, tensors, holders)

    with closing(gguf.GGUFWriter(target, checkpoint.config.model_type)) as writer:
        _add_architecture(writer, checkpoint, precision)
        _add_tokenizer(writer, checkpoint)
        for tensor in tensors:
            kind = tensor.stored_as(precision)
            size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind))
            writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), size, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            writer.write_tensor_data(_converted(tensor, holders[tensor.source], tensor.stored_as(precision)))


def _opened(path: Path) -> Any:
    try:
        return safe_open(path, framework="numpy")
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged ({error}). Delete it to have it fetched anew.") from error


def _converted(tensor: _Tensor, path: Path, kind: gguf.GGMLQuantizationType) -> np.ndarray:
    """The file is mapped anew for each part, since what was read through a mapping stays in memory."""
    rows = tensor.shape[0]
    step = rows if tensor.rotary_heads else max(1, _VALUES_AT_ONCE * rows // math.prod(tensor.shape))
    whole = None
    for first in range(0, rows, step):
        with _opened(path) as file:
            values = file.get_slice(tensor.source)[first : min(rows, first + step)].astype(np.float32)
        if tensor.rotary_heads:
            # transformers rotates each head's two halves against each other; llama.cpp, neighbours.
            halves = values.reshape(tensor.rotary_heads, 2, -1, tensor.shape[1])
            values = halves.swapaxes(1, 2).reshape(tensor.shape)
        part = gguf.quantize(values, kind)
        whole = np.empty((rows, *part.shape[1:]), part.dtype) if whole is None else whole
        whole[first : first + step] = part
    assert whole is not None
    return whole


def _tensors(config: LlamaConfig) -> Iterator[_Tensor]:
    width, inner = config.hidden_size, config.intermediate_size
    queries, keys = config.num_attention_heads * config.head_size, config.key_heads * config.head_size
    yield _Tensor("model.embed_tokens.weight", "token_embd.weight", (config.vocab_size, width))
    for layer in range(config.num_hidden_layers):
        for source, name, shape, rotary_heads in (
            ("input_layernorm", "attn_norm", (width,), 0),
            ("self_attn.q_proj", "attn_q", (queries, width), config.num_attention_heads),
            ("self_attn.k_proj", "attn_k", (keys, width), config.key_heads),
            ("self_attn.v_proj", "attn_v", (keys, width), 0),
            ("self_attn.o_proj", "attn_output", (width, queries), 0),
            ("post_attention_layernorm", "ffn_norm", (width,), 0),
            ("mlp.gate_proj", "ffn_gate", (inner, width), 0),
            ("mlp.up_proj", "ffn_up", (inner, width), 0),
            ("mlp.down_proj", "ffn_down", (width, inner), 0),
        ):
            yield _Tensor(
                f"model.layers.{layer}.{source}.weight", f"blk.{layer}.{name}.weight", shape, rotary_heads
            )
    yield _Tensor("model.norm.weight", "output_norm.weight", (width,))
    if not config.tie_word_embeddings:
        yield _Tensor("lm_head.weight", "output.weight", (config.vocab_size, width))


def _check_weights(checkpoint: Checkpoint, tensors: Sequence[_Tensor], holders: dict[str, Path]) -> None:
    for tensor in tensors:
        if tensor.source not in holders:
            raise cannot_convert(checkpoint.name, f"its weights lack {tensor.source}")
        with _opened(holders[tensor.source]) as file:
            found = file.get_slice(tensor.source)
            kind, shape = found.get_dtype(), tuple(found.get_shape())
        if shape != tensor.shape or kind not in ("BF16", "F16", "F32"):
            reason = f"{tensor.source} is {kind} {shape}, where floats {tensor.shape} were expected"
            raise cannot_convert(checkpoint.name, reason)
    for source in sorted(holders.keys() - {tensor.source for tensor in tensors}):
        # A tied output layer and the rotary frequencies are sometimes saved, though both are derived.
        if source != "lm_head.weight" and not source.endswith(".inv_freq"):
            raise cannot_convert(checkpoint.name, f"it has an unknown tensor {source}")


def _add_architecture(writer: gguf.GGUFWriter, checkpoint: Checkpoint, precision: str) -> None:
    config = checkpoint.config
    writer.add_name(checkpoint.name)
    writer.add_file_type(PRECISIONS[precision])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.key_heads)
    writer.add_key_length(config.head_size)
    writer.add_value_length(config.head_size)
    writer.add_rope_dimension_count(config.head_size)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    kinds = [gguf.TokenType.NORMAL] * len(checkpoint.tokens)
    for number, special in checkpoint.added_tokens.items():
        kinds[number] = gguf.TokenType.CONTROL if special else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(checkpoint.pre_tokenizer)
    writer.add_token_list(checkpoint.tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(checkpoint.merges)
    writer.add_bos_token_id(checkpoint.config.bos_token_id)
    writer.add_eos_token_id(checkpoint.config.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    if checkpoint.chat_template:
        writer.add_chat_template(checkpoint.chat_template)
