"""The child process of probe.py: one batch through a tiny model.

It is not the user's model, which may be slow to load, damaged, or of a type that the fast code passes over.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import gguf
import numpy as np

from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp.batch import Entry

WIDTH = 64
TOKENS = 48  # A single token takes another path, with no AMX tile in it.
_Type = gguf.GGMLQuantizationType
_MATRICES = {
    "attn_q": _Type.Q8_0,
    "attn_k": _Type.Q4_0,
    "attn_v": _Type.F16,
    "attn_output": _Type.F32,
    "ffn_gate": _Type.Q8_0,
    "ffn_up": _Type.Q4_0,
    "ffn_down": _Type.Q4_1,
}


def main() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        run_batch(extra_buffers=any(sys.stdin.buffer.read()))
    except Exception as error:
        # On Windows, ctypes turns a crash into an OSError. The parent meets any other error for itself.
        sys.exit(getattr(error, "winerror", None) or 1)


def run_batch(*, extra_buffers: bool) -> None:
    from tot_lang.engines.llamacpp.native import Context, Model

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trial.gguf")
        _write_model(path)
        with (
            closing(Model(path, gpu_layers=0, extra_buffers=extra_buffers)) as model,
            closing(Context(model, EngineSettings(threads=1), sequences=1)) as context,
        ):
            if sys.platform != "win32":  # A crash would leave it behind.
                path.unlink()
                path.parent.rmdir()
            context.decode([Entry(token, token, (0,), token == TOKENS - 1) for token in range(TOKENS)])
            context.decode([Entry(0, TOKENS, (0,), True)])


def _write_model(path: Path) -> None:
    tokens = [f"<0x{byte:02X}>" for byte in range(256)]
    with closing(gguf.GGUFWriter(path, "llama")) as writer:
        writer.add_context_length(2 * TOKENS)
        writer.add_embedding_length(WIDTH)
        writer.add_feed_forward_length(WIDTH)
        writer.add_block_count(1)
        writer.add_head_count(1)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_tokenizer_model("llama")
        writer.add_token_list(tokens)
        for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
            writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
        writer.add_tensor("token_embd.weight", np.ones((len(tokens), WIDTH), np.float32))
        for name, kind in _MATRICES.items():
            weights = gguf.quantize(np.eye(WIDTH, dtype=np.float32), kind)
            writer.add_tensor(f"blk.0.{name}.weight", weights, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
