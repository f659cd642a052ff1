"""Read a safetensors model's small files, and refuse any model that we would convert wrongly."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from tot_lang.errors import ModelError

_WEIGHT_FILE = re.compile(r"model(-\d{5}-of-\d{5})?\.safetensors")
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
# llama.cpp's pre-tokenizers, as tokenizer.json spells them; and whether a whole word skips the merges.
_PRE_TOKENIZERS: dict[str, tuple[list[dict[str, Any]], bool]] = {
    "smollm": (
        [
            {"type": "Digits", "individual_digits": True},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
        ],
        False,
    ),
    "llama-bpe": (
        [
            {"type": "Split", "pattern": {"Regex": _LLAMA_3_WORDS}, "behavior": "Isolated", "invert": False},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        ],
        True,
    ),
}
_NO_ROPE_INTERVAL = (
    4  # llama.cpp's smollm3 leaves the rotation out of every fourth layer, whatever the file says.
)


class LlamaConfig(BaseModel, frozen=True):
    """config.json. Each Literal is an option that the converter supports at that value alone."""

    model_type: Literal["llama", "smollm3"]
    architectures: tuple[Literal["LlamaForCausalLM", "SmolLM3ForCausalLM"]]
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    rope_interleaved: Literal[False] = False
    use_sliding_window: Literal[False] = False
    rope_scaling: None = None
    quantization_config: None = None
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    max_position_embeddings: PositiveInt
    vocab_size: PositiveInt
    rms_norm_eps: PositiveFloat = 1e-6
    rope_theta: PositiveFloat = 10000.0
    tie_word_embeddings: bool = False
    bos_token_id: int
    eos_token_id: int

    @property
    def key_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads


@dataclass(frozen=True)
class Checkpoint:
    name: str
    config: LlamaConfig
    tokens: tuple[str, ...]
    added_tokens: dict[int, bool]  # id: whether it is special
    merges: tuple[str, ...]
    pre_tokenizer: str
    chat_template: str | None
    weight_files: tuple[str, ...]


def cannot_convert(name: str, reason: str) -> ModelError:
    return ModelError(
        f"cannot convert hf:{name}: {reason}. Only models of SmolLM2's or SmolLM3's kind are converted. "
        "Name a GGUF version of this model, as hf:owner/repo/file.gguf or a path."
    )


def read_checkpoint(name: str, files: Sequence[str], fetch: Callable[[str], Path]) -> Checkpoint:
    """Fetches no weights, so that a refusal is quick."""

    def read(file: str) -> Any:
        if file not in files:
            raise ValueError(f"it has no {file}")
        try:
            return json.loads(fetch(file).read_bytes())
        except ValueError:
            raise ValueError(f"its {file} is not JSON") from None

    try:
        weight_files = tuple(filter(_WEIGHT_FILE.fullmatch, files))
        if not weight_files:
            raise ValueError("it has neither GGUF nor safetensors weights")
        config = _config(read("config.json"))
        tokenizer, settings = read("tokenizer.json"), read("tokenizer_config.json")
        pre_tokenizer = _pre_tokenizer_of(tokenizer)
        if not pre_tokenizer or settings.get("add_bos_token") or settings.get("add_eos_token"):
            raise ValueError("it has another tokenizer")
        template = settings.get("chat_template")
        if "chat_template.jinja" in files:
            template = fetch("chat_template.jinja").read_text(encoding="utf-8")
        if not isinstance(template, str | None):
            raise ValueError("it has several chat templates")
        added = tokenizer["added_tokens"]
        by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
        by_id |= {token["id"]: token["content"] for token in added}
        if len(by_id) != config.vocab_size:
            raise ValueError(f"its tokenizer has {len(by_id)} tokens, and its model {config.vocab_size}")
        merges = tokenizer["model"]["merges"]
        return Checkpoint(
            name=name,
            config=config,
            tokens=tuple(by_id[number] for number in range(len(by_id))),
            added_tokens={token["id"]: token["special"] for token in added},
            merges=tuple(merge if isinstance(merge, str) else " ".join(merge) for merge in merges),
            pre_tokenizer=pre_tokenizer,
            chat_template=template,
            weight_files=weight_files,
        )
    except (ValueError, OSError) as error:
        raise cannot_convert(name, str(error)) from error
    except (LookupError, TypeError, AttributeError) as error:
        raise cannot_convert(name, "its config or tokenizer has an unknown layout") from error


def _config(fields: dict[str, Any]) -> LlamaConfig:
    # transformers 5 saves the rotary settings together.
    if rope := fields.get("rope_parameters"):
        if rope.get("rope_type", "default") != "default":
            raise ValueError(f"its config.json has rope_type {rope['rope_type']!r}")
        fields = {**fields, "rope_theta": rope["rope_theta"]}
    if fields.get("model_type") == "smollm3":
        layers = range(1, fields["num_hidden_layers"] + 1)
        if fields["no_rope_layers"] != [int(layer % _NO_ROPE_INTERVAL > 0) for layer in layers]:
            raise ValueError("its config.json has other no_rope_layers than every fourth")
    try:
        return LlamaConfig.model_validate(fields)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        found = f"{key} {fields[key]!r}" if key in fields else f"no {key}"
        raise ValueError(f"its config.json has {found}") from None


def _pre_tokenizer_of(tokenizer: dict[str, Any]) -> str | None:
    model = tokenizer["model"]
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    after = tokenizer.get("post_processor") or {"type": "ByteLevel"}
    options = ("byte_fallback", "continuing_subword_prefix", "end_of_word_suffix")
    is_plain = (
        model.get("type") == "BPE"
        and not any(model.get(option) for option in options)
        and not tokenizer.get("normalizer")
        and after["type"] in ("ByteLevel", "TemplateProcessing")
        and not after.get("special_tokens")
    )
    for name, (wanted, ignores_merges) in _PRE_TOKENIZERS.items() if is_plain else ():
        has_steps = len(steps) == len(wanted) and all(
            a.items() <= b.items() for a, b in zip(wanted, steps, strict=True)
        )
        if has_steps and bool(model.get("ignore_merges")) == ignores_merges:
            return name
    return None
