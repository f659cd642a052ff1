"""Compare a converted model with transformers: its tokens, its chat template and its logits.

Needs `pip install torch transformers`. Exits with 1 if the conversion is not faithful.

    python benchmarks/conversion.py HuggingFaceTB/SmolLM2-360M-Instruct
"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import llama_cpp
import numpy as np
import torch
from llama_cpp.llama_chat_format import Jinja2ChatFormatter
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from tot_lang.engines.llamacpp.checkpoint import read_checkpoint
from tot_lang.engines.llamacpp.convert import convert
from tot_lang.engines.llamacpp.hub import Repository
from tot_lang.engines.llamacpp.model_files import locate_model

CHAT = [{"role": "user", "content": "Name three rivers of Europe, and say which is the longest."}]
TEXTS = [
    "A baker made 128 rolls and sold 3/4 of them at $1.25 each. How many were left?\n"
    "She sold 128 * 3 / 4 = 96 rolls, so 128 - 96 = 32 were left.\nAnswer: 32",
    "def median(values):\n    ordered = sorted(values)\n\tmiddle = len(ordered) // 2\n\n"
    "    return ordered[middle]  # wrong when the length is even\n",
    "The ferry left at dawn, and by noon we'd lost sight of the coast. Nobody on deck said much; "
    "the cook, who hadn't slept, went below to make coffee and didn't come back until the evening.",
    "Grüße aus Zürich! 東京は日本の首都です。 Привет, мир 🙂 naïve café — x² ≤ 10",
    "Numbers:  4 9   10 13\r\n13 - 9 = 4 (left: 4 4 10)\n\n\n10 - 4 = 6 (left: 4 6)\n4 * 6 = 24  ",
]
MAX_LOGIT_ERROR_F32 = 0.05
MAX_DIVERGENCE_Q8 = 0.02


def open_gguf(path):
    # A 32-bit cache, so that the weights are the only difference from the reference.
    exact = {"type_k": llama_cpp.GGML_TYPE_F32, "type_v": llama_cpp.GGML_TYPE_F32}
    return closing(llama_cpp.Llama(str(path), n_ctx=512, logits_all=True, verbose=False, **exact))


def logits_of(model, tokens):
    model.reset()
    model.eval(tokens)
    return model.scores[: len(tokens)].copy()


def log_softmax(logits):
    return torch.log_softmax(torch.from_numpy(logits).double(), dim=-1).numpy()


def compare(label, model, prompts, reference):
    logits = np.concatenate([logits_of(model, tokens) for tokens in prompts])
    wanted, got = log_softmax(reference), log_softmax(logits)
    error = np.abs(logits - reference).max()
    divergence = (np.exp(wanted) * (wanted - got)).sum(axis=1).mean()
    same = (logits.argmax(axis=1) == reference.argmax(axis=1)).sum()
    print(
        f"{label}: largest logit error {error:.4f}, mean KL divergence {divergence:.1e}, "
        f"same top token at {same} of {len(logits)} positions"
    )
    return error, divergence


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo")
    name = parser.parse_args().repo
    repository = Repository(name)
    checkpoint = read_checkpoint(name, repository.files, repository.download)
    weights = [repository.download(file) for file in checkpoint.weight_files]

    # This class follows tokenizer.json as it is written; AutoTokenizer may rebuild parts of it.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(name)
    chat = tokenizer.apply_chat_template(CHAT, tokenize=False, add_generation_prompt=True)
    texts = [*TEXTS, chat]
    prompts = [tokenizer.encode(text) for text in texts]
    original = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    with torch.no_grad():
        reference = np.concatenate([original(torch.tensor([ids])).logits[0].numpy() for ids in prompts])
    del original

    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "exact.gguf")
        convert(checkpoint, weights, exact, precision="F32")
        with open_gguf(exact) as model:
            error, _ = compare("F32", model, prompts, reference)
    with open_gguf(locate_model(f"hf:{name}")) as model:
        _, divergence = compare("Q8_0", model, prompts, reference)
        differing = [t for t in texts if model.tokenize(t.encode(), special=True) != tokenizer.encode(t)]
        template = Jinja2ChatFormatter(model.metadata["tokenizer.chat_template"], eos_token="", bos_token="")
        same_chat = template(messages=CHAT).prompt == chat
    print(f"same tokens for {len(texts) - len(differing)} of {len(texts)} texts", *map(repr, differing))
    print(f"same chat prompt: {same_chat}")
    faithful = error < MAX_LOGIT_ERROR_F32 and divergence < MAX_DIVERGENCE_Q8 and same_chat and not differing
    return 0 if faithful else 1


if __name__ == "__main__":
    sys.exit(main())
