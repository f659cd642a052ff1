"""From the name of a model to a whole GGUF file on this machine."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from tot_lang.engines.hub_names import FORMS, HubName, is_hub_name, is_repo, parse_hub_name
from tot_lang.engines.llamacpp import model_cache
from tot_lang.engines.llamacpp.gguf_file import check_model, part_names
from tot_lang.errors import ModelError

if TYPE_CHECKING:
    from tot_lang.engines.llamacpp.hub import Repository, Snapshot

_PREFERRED_QUANTISATIONS = ("Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "Q5_K_S", "Q6_K", "Q8_0")
# Vision projectors, importance matrices and the heads that draft tokens for a model.
_NO_MODEL = re.compile(r"mmproj|imatrix\.gguf|(?:^|/)(?:mtp|eagle3|dflash|dspark)-", re.IGNORECASE)


def locate_model(model: str) -> Path:
    """The GGUF file for a path or an `hf:` name. Only the first call for a name uses the network."""
    if not is_hub_name(model):
        return _local_model(model)
    name = parse_hub_name(model)
    if not name.file and model_cache.is_whole(converted := model_cache.converted_path(name)):
        return converted
    if known := model_cache.recall(str(name)):
        return known

    from tot_lang.engines.llamacpp.hub import snapshots

    # What is on the disk comes first even when the hub would answer, so that its silence changes nothing.
    cached = snapshots(name.repo, name.revision)
    for snapshot in cached:
        if name.file in snapshot.files and model_cache.is_whole(path := snapshot.download(name.file)):
            return check_model(path)
    if not name.file and not any(_models_among(snapshot.files) for snapshot in cached):
        for snapshot in filter(_holds_checkpoint, cached):
            return _convert(name, snapshot)
    repository = _ask_hub(name, cached)
    if not name.file and not _models_among(repository.files):
        return _convert(name, repository)
    path = _download(repository, name.file or choose_gguf(name.repo, repository.files, name.quantisation))
    model_cache.remember(str(name), path)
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


def _ask_hub(name: HubName, cached: Iterable["Snapshot"]) -> "Repository":
    from tot_lang.engines.llamacpp.hub import Repository

    try:
        return Repository(name.repo, name.revision)
    except ModelError as error:
        # None is taken unasked: with the hub's list of files, another might have been chosen.
        if models := _models_among(file for snapshot in cached for file in snapshot.files):
            names = _listed(f"hf:{name.versioned_repo}/{model}" for model in models)
            raise ModelError(f"{error}\nThese are in the cache, and can be named:{names}") from error
        raise


def choose_gguf(repo: str, files: Sequence[str], quantisation: str | None = None) -> str:
    """The only model at that quantisation; or the only one of all, or at the most preferred quantisation."""
    models = _models_among(files)
    if len(models) == 1 and not quantisation:
        return models[0]
    for wanted in [quantisation] if quantisation else _PREFERRED_QUANTISATIONS:
        pattern = re.compile(rf"(?<![a-z0-9]){re.escape(wanted)}[.-]", re.IGNORECASE)
        matching = [model for model in models if pattern.search(PurePosixPath(model).name)]
        if len(matching) == 1:
            return matching[0]
        if matching:
            break
    else:
        if quantisation:
            choices = _listed(f"hf:{repo}/{model}" for model in models)
            raise ModelError(f"hf:{repo} has no model at {quantisation}. Its models are:{choices}")
    raise ModelError(f"hf:{repo} holds several models. Name one:{_listed(f'hf:{repo}/{m}' for m in models)}")


def _models_among(files: Iterable[str]) -> list[str]:
    """The first part of each GGUF model."""
    return sorted(
        {
            part_names(file)[0]
            for file in files
            if file.lower().endswith(".gguf") and not _NO_MODEL.search(file)
        }
    )


def _listed(names: Iterable[object]) -> str:
    return "".join(f"\n  {name}" for name in names)


def _local_model(name: str) -> Path:
    if not name.strip():
        raise ModelError(f"the model's name is empty. {FORMS}")
    # Links stay unresolved: the parts of a split model are found by the names of the links.
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111  (Path's raises on an unknown user)
    try:
        if path.is_dir():
            inside = _listed(path / model for model in _models_among(each.name for each in path.iterdir()))
            advice = f"Name one of its models:{inside}" if inside else f"It holds no GGUF file. {FORMS}"
            raise ModelError(f"{path} is a folder. {advice}")
        if not path.is_file():
            like_repo = is_repo(name) and path.suffix != ".gguf"
            raise ModelError(f"there is no file {path}. {f'Did you mean hf:{name}?' if like_repo else FORMS}")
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


def _convert(name: HubName, repository: "Repository | Snapshot") -> Path:
    from tot_lang.engines.llamacpp.checkpoint import read_checkpoint
    from tot_lang.engines.llamacpp.convert import PRECISIONS, convert
    from tot_lang.engines.llamacpp.hub import Repository

    checkpoint = read_checkpoint(repository.name, repository.files, repository.download)
    if (precision := name.quantisation or model_cache.DEFAULT_PRECISION) not in PRECISIONS:
        raise ModelError(
            f"hf:{name.repo} holds safetensors, which convert to {', '.join(PRECISIONS)}, not {precision}. "
            "Name one of those, or a repository of GGUF files."
        )
    target = model_cache.converted_path(name)

    def write(partial: Path) -> None:
        if isinstance(repository, Repository):
            _report(f"Fetching hf:{repository.name}")
        weights = [repository.download(file) for file in checkpoint.weight_files]
        _report(f"Converting hf:{repository.name}, once, to {target}")
        convert(checkpoint, weights, partial, precision)

    return model_cache.build_once(
        target, write, on_wait=lambda: _report(f"Waiting for another process to prepare hf:{repository.name}")
    )


def _report(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
