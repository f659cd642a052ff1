"""Every call into llama.cpp's C library."""

import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp.batch import Capacity, Entry, Interrupted
from tot_lang.engines.llamacpp.cores import physical_cores
from tot_lang.engines.llamacpp.probe import extra_buffers_work
from tot_lang.engines.llamacpp.tokenizer import TokenInfo
from tot_lang.errors import InputError, ModelError

Logprobs = NDArray[np.float32]

DEFAULT_CONTEXT = 8192
BATCH = 256
OUTPUTS = 64
# llama.cpp keeps a row of logits for each sequence id, used or not, so large vocabularies get fewer ids.
LOGIT_BUFFER_BYTES = 128 << 20
# Each sequence of a recurrent model holds a whole state. It gets up to so many, within so many bytes.
STATES_WITHIN = ((256, 512 << 20), (32, 2 << 30))
FEWEST_STATES = 8
LOG_ERROR = 4
DECODE_ABORTED = 2

_c: Any = llama_cpp  # Its annotations for pointers and arrays do not match what ctypes accepts.
_errors: deque[str] = deque(maxlen=4)


def _keep_errors(level: int, text: bytes, _: object) -> None:
    if level == LOG_ERROR:
        _errors.append(text.decode(errors="replace").strip())


_log_callback = _c.llama_log_callback(_keep_errors)
# llama.cpp polls the abort callback after every operation. One written in Python would wait for the GIL
# each time, so C's strlen plays the part: its argument is a string that is empty until we interrupt.
_libc = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
_abort_callback = ctypes.cast(_libc.strlen, _c.ggml_abort_callback)
_NO_DEVICES = (ctypes.c_void_p * 1)()  # A list that ends at once.

# llama-cpp-python does not bind these two.
_library = _c.llama_cpp._lib
_set_layer_input = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_bool)(
    ("llama_set_embeddings_layer_inp", _library)
)
_get_layer_input = ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_float), ctypes.c_void_p, ctypes.c_uint32)(
    ("llama_get_embeddings_layer_inp", _library)
)


def build() -> str:
    """The library's version and its back ends, on which the exact numbers depend."""
    back_ends = _c.llama_print_system_info().decode(errors="replace")
    return f"{llama_cpp.__version__} {back_ends}{'' if extra_buffers_work() else 'no extra buffers'}"


def _failure(what: str) -> ModelError:
    lines = [line for line in dict.fromkeys(list(_errors)) if line]
    _errors.clear()
    return ModelError("\n  ".join([what, *lines]))


class Model:
    """The weights and the vocabulary. `tokenize` may be called from any thread."""

    def __init__(
        self, path: Path, gpu_layers: int | None = None, *, extra_buffers: bool | None = None
    ) -> None:
        """`extra_buffers` repacks weights for AMX and the like: by default, if that works in this build."""
        extra_buffers = extra_buffers_work() if extra_buffers is None else extra_buffers
        _c.llama_log_set(_log_callback, None)
        _c.llama_backend_init()
        _errors.clear()
        params = _c.llama_model_default_params()
        params.use_extra_bufts = extra_buffers
        if gpu_layers is not None:
            params.n_gpu_layers = gpu_layers
        if gpu_layers == 0:  # A GPU would still read prompts, and keep the weights from the CPU's fast code.
            params.devices = ctypes.addressof(_NO_DEVICES)
        self.path = path
        self.pointer = _c.llama_model_load_from_file(os.fsencode(path), params)
        if not self.pointer:
            raise _failure(f"llama.cpp cannot load {path}")
        self._lock = threading.Lock()
        self._vocab = _c.llama_model_get_vocab(self.pointer)
        untokenized = _c.llama_vocab_type(self._vocab) == _c.LLAMA_VOCAB_TYPE_NONE
        if (
            untokenized
            or _c.llama_model_has_encoder(self.pointer)
            or _c.llama_model_is_diffusion(self.pointer)
        ):
            self.close()
            raise ModelError(f"{path} is not a model that continues text token by token")
        self.vocabulary_size: int = _c.llama_vocab_n_tokens(self._vocab)
        self.trained_context: int = _c.llama_model_n_ctx_train(self.pointer)
        self.recurrent = bool(
            _c.llama_model_is_recurrent(self.pointer) or _c.llama_model_is_hybrid(self.pointer)
        )
        self.sliding_window: bool = _c.llama_model_n_swa(self.pointer) > 0
        self.bos: int = _c.llama_vocab_bos(self._vocab)
        self.eos: int = _c.llama_vocab_eos(self._vocab)
        self.adds_bos: bool = _c.llama_vocab_get_add_bos(self._vocab)
        template = _c.llama_model_chat_template(self.pointer, None)
        self.chat_template: str | None = template.decode(errors="replace") if template else None
        self.layers: int = _c.llama_model_n_layer(self.pointer)
        self.width: int = _c.llama_model_n_embd(self.pointer)
        self.parameters: int = _c.llama_model_n_params(self.pointer)
        self.weight_bytes: int = _c.llama_model_size(self.pointer)
        kind = ctypes.create_string_buffer(256)
        _c.llama_model_desc(self.pointer, kind, len(kind))
        self.quantisation = " ".join(kind.value.decode(errors="replace").split()[2:])

    def metadata(self, key: str) -> str:
        """The start of a value in the file's header, or nothing."""
        value = ctypes.create_string_buffer(256)
        _c.llama_model_meta_val_str(self.pointer, key.encode(), value, len(value))
        return value.value.decode(errors="replace")

    def tokens(self) -> list[TokenInfo]:
        control = _c.LLAMA_TOKEN_ATTR_CONTROL | _c.LLAMA_TOKEN_ATTR_UNKNOWN | _c.LLAMA_TOKEN_ATTR_UNUSED
        buffer = ctypes.create_string_buffer(256)
        tokens = []
        for token in range(self.vocabulary_size):
            while (size := _c.llama_token_to_piece(self._vocab, token, buffer, len(buffer), 0, True)) < 0:
                buffer = ctypes.create_string_buffer(-size)
            kind = _c.llama_vocab_get_attr(self._vocab, token)
            tokens.append(
                TokenInfo(
                    buffer.raw[:size],
                    control=bool(kind & control) or _c.llama_vocab_is_eog(self._vocab, token),
                    added=bool(kind & _c.LLAMA_TOKEN_ATTR_USER_DEFINED),
                    strips_left=bool(kind & _c.LLAMA_TOKEN_ATTR_LSTRIP),
                    strips_right=bool(kind & _c.LLAMA_TOKEN_ATTR_RSTRIP),
                )
            )
        return tokens

    def tokenize(self, text: str, control: bool = False) -> list[int]:
        """Add no BOS. Only with `control` does the text of a control token become that token."""
        data = text.encode(errors="replace")
        size = -(len(data) + 4)
        with self._lock:
            if not self.pointer:
                raise ModelError("the engine is closed")
            while size < 0:
                buffer = (_c.llama_token * -size)()
                size = _c.llama_tokenize(self._vocab, data, len(data), buffer, len(buffer), False, control)
        return list(buffer[:size])

    def close(self) -> None:
        with self._lock:
            if self.pointer:
                _c.llama_model_free(self.pointer)
                self.pointer = None


class Context:
    """One unified KV cache. Only `interrupt` may be called from a second thread."""

    def __init__(self, model: Model, settings: EngineSettings, sequences: int | None = None) -> None:
        for key, value in (("threads", settings.threads), ("context", settings.context)):
            if value is not None and not 0 < value < 1 << 24:
                raise InputError(f"{key} must be a positive number of a sensible size, not {value}")
        trained = model.trained_context or DEFAULT_CONTEXT
        cells = settings.context or min(trained, DEFAULT_CONTEXT)
        self.window = min(cells, trained)  # The longest sequence.
        # llama.cpp overwrites a cell behind a sliding window if just one sequence id holds it. With two
        # ids for each of our sequences it never does, and such a model can fork anywhere.
        self._copies = 2 if model.sliding_window and not model.recurrent else 1
        ids = min(max(LOGIT_BUFFER_BYTES // (4 * model.vocabulary_size), OUTPUTS), 256)
        if model.recurrent and not sequences:
            sequences = min(_states_that_fit(model, settings), ids)
        sequences = sequences or ids // self._copies
        params = _c.llama_context_default_params()
        params.n_ctx = max(cells, BATCH)
        params.n_batch = params.n_ubatch = BATCH
        params.n_seq_max = sequences * self._copies
        params.n_outputs_max = max(OUTPUTS, params.n_seq_max)
        params.n_threads = params.n_threads_batch = settings.threads or physical_cores()
        params.flash_attn_type = _c.LLAMA_FLASH_ATTN_TYPE_AUTO
        params.kv_unified = params.swa_full = params.no_perf = True
        self._abort_flag = ctypes.create_string_buffer(2)
        params.abort_callback = _abort_callback
        params.abort_callback_data = ctypes.addressof(self._abort_flag)
        self._pointer = _c.llama_init_from_model(model.pointer, params)
        if not self._pointer:
            raise _failure(f"llama.cpp cannot make a context of {cells} tokens for {model.path}")
        self._memory = _c.llama_get_memory(self._pointer)
        self._batch = _c.llama_batch_init(BATCH, 0, params.n_seq_max)
        if not self._memory:
            self.close()
            raise ModelError(f"{model.path} is not a model that continues text token by token")
        self._vocabulary_size, self._width = model.vocabulary_size, model.width
        self.limits = Capacity(cells, sequences, BATCH, OUTPUTS)
        self.tokens_decoded = 0

    def copy(self, source: int, target: int, length: int) -> None:
        for target_id in self._ids(target):
            _c.llama_memory_seq_cp(self._memory, source * self._copies, target_id, 0, length)

    def remove(self, sequence: int, start: int) -> None:
        for sequence_id in self._ids(sequence):
            _c.llama_memory_seq_rm(self._memory, sequence_id, start or -1, -1)

    def save(self, sequence: int) -> bytes:
        """A sequence's cells. Neither this nor `load` is for models with a sliding window."""
        buffer = (ctypes.c_uint8 * _c.llama_state_seq_get_size(self._pointer, sequence))()
        size = _c.llama_state_seq_get_data(self._pointer, buffer, len(buffer), sequence)
        return ctypes.string_at(buffer, size)

    def load(self, sequence: int, cells: bytes) -> bool:
        source = ctypes.cast(ctypes.c_char_p(cells), ctypes.POINTER(ctypes.c_uint8))
        if _c.llama_state_seq_set_data(self._pointer, source, len(cells), sequence):
            return True
        _errors.clear()
        self.remove(sequence, 0)
        return False

    def interrupt(self, wanted: bool) -> None:
        self._abort_flag[0] = b"!" if wanted else b"\0"

    def decode(self, entries: Sequence[Entry]) -> list[Logprobs]:
        batch = self._batch
        batch.n_tokens = len(entries)
        for index, entry in enumerate(entries):
            ids = [sequence_id for sequence in entry.sequences for sequence_id in self._ids(sequence)]
            batch.token[index] = entry.token
            batch.pos[index] = entry.position
            batch.logits[index] = entry.output
            batch.n_seq_id[index] = len(ids)
            for place, sequence_id in enumerate(ids):
                batch.seq_id[index][place] = sequence_id
        status = _c.llama_decode(self._pointer, batch)
        if status == DECODE_ABORTED:
            _errors.clear()
            raise Interrupted
        if status:
            raise _failure(f"llama.cpp failed to run the model (status {status})")
        self.tokens_decoded += len(entries)
        return [self._logprobs(index) for index, entry in enumerate(entries) if entry.output]

    def expose(self, layer: int) -> None:
        """Have later batches keep this layer's input."""
        _set_layer_input(self._pointer, layer, True)

    def states(self, layer: int, tokens: int) -> NDArray[np.float32]:
        """An exposed layer's input for each token of the last batch. The next batch overwrites it."""
        return np.ctypeslib.as_array(_get_layer_input(self._pointer, layer), (tokens, self._width))

    def close(self) -> None:
        if self._pointer:
            _c.llama_batch_free(self._batch)
            _c.llama_free(self._pointer)
            self._pointer = None

    def _ids(self, sequence: int) -> range:
        return range(sequence * self._copies, (sequence + 1) * self._copies)

    def _logprobs(self, index: int) -> Logprobs:
        logits = np.ctypeslib.as_array(
            _c.llama_get_logits_ith(self._pointer, index), (self._vocabulary_size,)
        )
        top = logits.max()
        if not np.isfinite(top):
            raise ModelError("the model's output is not a number; its file may be damaged")
        row: Logprobs = logits - top
        row -= np.log(np.exp(row).sum())
        return row


def _states_that_fit(model: Model, settings: EngineSettings) -> int:
    """llama.cpp tells a state's size only once there is one."""
    with closing(Context(model, replace(settings, context=BATCH), sequences=1)) as trial:
        trial.decode([Entry(0, 0, (0,), output=True)])
        state = len(trial.save(0))
    return max(FEWEST_STATES, *(min(states, room // state) for states, room in STATES_WITHIN))
