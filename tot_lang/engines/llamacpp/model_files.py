"""From the name of a model to a whole GGUF file on this machine."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from tot_lang.engines.llamacpp import model_cache
from tot_lang.engines.llamacpp.gguf_file import check_model, part_names
from tot_lang.errors import ModelError

if TYPE_CHECKING:
    from tot_lang.engines.llamacpp.hub import Repository, Snapshot

_HUB_NAME = re.compile(r"hf:(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>[^\\\0]*))?")
_FORMS = "A model is the path of a GGUF file, hf:owner/repo or hf:owner/repo/file.gguf."
_PREFERRED_QUANTISATIONS = ("Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "Q5_K_S", "Q6_K", "Q8_0")


def locate_model(name: str) -> Path:
    """The GGUF file for a path or an `hf:` name. Only the first call for a name uses the network."""
    if not name.startswith("hf:"):
        return _local_model(name)
    match = _HUB_NAME.fullmatch(name)
    if match is None:
        raise ModelError(f"{name!r} does not name a repository. {_FORMS}")
    repo, file = match["repo"], match["file"]
    if file and not file.lower().endswith(".gguf"):
        raise ModelError(f"{name!r} does not name a GGUF file. {_FORMS}")
    if not file and model_cache.is_whole(converted := model_cache.converted_path(repo)):
        return converted
    key = f"{repo}/{file}" if file else repo
    if known := model_cache.recall(key):
        return known

    from tot_lang.engines.llamacpp.hub import snapshots

    # What is on the disk comes first even when the hub would answer, so that its silence changes nothing.
    cached = snapshots(repo)
    for snapshot in cached:
        if file in snapshot.files and model_cache.is_whole(path := snapshot.download(file)):
            return check_model(path)
    if not file and not any(_models_among(snapshot.files) for snapshot in cached):
        for snapshot in filter(_holds_checkpoint, cached):
            return _convert(snapshot)
    repository = _ask_hub(repo, cached)
    if not file and not _models_among(repository.files):
        return _convert(repository)
    path = _download(repository, file or choose_gguf(repo, repository.files))
    model_cache.remember(key, path)
    return path


def _holds_checkpoint(snapshot: "Snapshot") -> bool:
    """A whole one, of a kind that can be converted."""
    from tot_lang.engines.llamacpp.checkpoint import read_checkpoint

    try:
        weights = read_checkpoint(snapshot.name, snapshot.files, snapshot.download).weight_files
    except ModelError:
        return False
    shards = re.search(r"-of-(\d+)", weights[0])
    return len(weights) == (int(shards[1]) if shards else 1)


def _ask_hub(repo: str, cached: Iterable["Snapshot"]) -> "Repository":
    from tot_lang.engines.llamacpp.hub import Repository

    try:
        return Repository(repo)
    except ModelError as error:
        # None is taken unasked: with the hub's list of files, another might have been chosen.
        if models := _models_among(file for snapshot in cached for file in snapshot.files):
            names = _listed(f"hf:{repo}/{model}" for model in models)
            raise ModelError(f"{error}\nThese are in the cache, and can be named:{names}") from error
        raise


def choose_gguf(repo: str, files: Sequence[str]) -> str:
    """The only model of a repository, or the only one at the most preferred quantisation."""
    models = _models_among(files)
    if len(models) == 1:
        return models[0]
    for quantisation in _PREFERRED_QUANTISATIONS:
        pattern = re.compile(rf"(?<![a-z0-9]){quantisation}[.-]", re.IGNORECASE)
        matching = [model for model in models if pattern.search(PurePosixPath(model).name)]
        if len(matching) == 1:
            return matching[0]
        if matching:
            break
    raise ModelError(f"hf:{repo} holds several models. Name one:{_listed(f'hf:{repo}/{m}' for m in models)}")


def _models_among(files: Iterable[str]) -> list[str]:
    """The first part of each GGUF model. Vision projectors and importance matrices are not models."""
    return sorted(
        {
            part_names(file)[0]
            for file in files
            if file.lower().endswith(".gguf") and not re.search(r"mmproj|imatrix\.gguf", file.lower())
        }
    )


def _listed(names: Iterable[object]) -> str:
    return "".join(f"\n  {name}" for name in names)


def _local_model(name: str) -> Path:
    if not name.strip():
        raise ModelError(f"the model's name is empty. {_FORMS}")
    # Links stay unresolved: the parts of a split model are found by the names of the links.
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111  (Path's raises on an unknown user)
    try:
        if path.is_dir():
            inside = _listed(path / model for model in _models_among(each.name for each in path.iterdir()))
            advice = f"Name one of its models:{inside}" if inside else f"It holds no GGUF file. {_FORMS}"
            raise ModelError(f"{path} is a folder. {advice}")
        if not path.is_file():
            like_repo = _HUB_NAME.fullmatch(f"hf:{name}") and name.count("/") == 1 and path.suffix != ".gguf"
            raise ModelError(
                f"there is no file {path}. {f'Did you mean hf:{name}?' if like_repo else _FORMS}"
            )
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror or error}") from error
    return check_model(path)


def _download(repository: "Repository", file: str) -> Path:
    parts = part_names(file)
    if missing := [part for part in parts if part not in repository.files]:
        choices = _listed(f"hf:{repository.name}/{model}" for model in _models_among(repository.files))
        advice = f"Its models are:{choices}" if choices else "It holds no GGUF model."
        raise ModelError(f"hf:{repository.name} has no file {missing[0]}. {advice}")
    _report(f"Fetching hf:{repository.name}/{parts[0]}")
    paths = [repository.download(part) for part in parts]
    try:
        return check_model(paths[0])
    except ModelError as error:
        raise ModelError(
            f"{error}\nDelete that file from the hub's cache to have it fetched anew."
        ) from error


def _convert(repository: "Repository | Snapshot") -> Path:
    from tot_lang.engines.llamacpp.checkpoint import read_checkpoint
    from tot_lang.engines.llamacpp.convert import convert
    from tot_lang.engines.llamacpp.hub import Repository

    checkpoint = read_checkpoint(repository.name, repository.files, repository.download)
    target = model_cache.converted_path(repository.name)

    def write(partial: Path) -> None:
        if isinstance(repository, Repository):
            _report(f"Fetching hf:{repository.name}")
        weights = [repository.download(file) for file in checkpoint.weight_files]
        _report(f"Converting hf:{repository.name}, once, to {target}")
        convert(checkpoint, weights, partial)

    return model_cache.build_once(
        target, write, on_wait=lambda: _report(f"Waiting for another process to prepare hf:{repository.name}")
    )


def _report(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
