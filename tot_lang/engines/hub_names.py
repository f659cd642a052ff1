"""How a model on the Hugging Face hub is named."""

import re
from dataclasses import dataclass

from tot_lang.errors import ModelError

FORMS = "A model is the path of a GGUF file, hf:owner/repo, hf:owner/repo:Q4_K_M or hf:owner/repo/file.gguf."
_PREFIX = re.compile(r"hf:|(?:hf|huggingface)\.co/")  # The second is Ollama's spelling.
_NAME = re.compile(
    r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>\w[\w.-]*))?"
    r"(?:/(?P<file>[^\\\0]*)|:(?P<quantisation>\w[\w.-]*))?"
)


@dataclass(frozen=True)
class HubName:
    repo: str
    revision: str | None = None
    file: str | None = None
    quantisation: str | None = None

    @property
    def versioned_repo(self) -> str:
        return f"{self.repo}@{self.revision}" if self.revision else self.repo

    def __str__(self) -> str:
        """Without `hf:`."""
        tail = f"/{self.file}" if self.file else f":{self.quantisation}" if self.quantisation else ""
        return self.versioned_repo + tail


def is_hub_name(model: str) -> bool:
    return _PREFIX.match(model) is not None


def is_repo(text: str) -> bool:
    return (found := _NAME.fullmatch(text)) is not None and not found["file"]


def parse_hub_name(model: str) -> HubName:
    if (found := _NAME.fullmatch(_PREFIX.sub("", model, count=1))) is None:
        raise ModelError(f"{model!r} does not name a repository. {FORMS}")
    file, tag = found["file"] or None, found["quantisation"] or "latest"
    if tag.lower().endswith(".gguf"):  # Ollama takes a file's name as the tag.
        file, tag = tag, "latest"
    if file and not file.lower().endswith(".gguf"):
        raise ModelError(f"{model!r} does not name a GGUF file. {FORMS}")
    return HubName(found["repo"], found["revision"], file, None if tag == "latest" else tag.upper())
