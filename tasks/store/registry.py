"""Registered models: versions, the champion, and finding the one to use."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from filelock import FileLock

from dkt.errors import BadInput
from tasks import store
from tasks.runtime.home import lock, scratch, where
from tasks.store.package import INSIDE

if TYPE_CHECKING:
    from mlflow.entities.model_registry import ModelVersion

CHAMPION = "champion"  # alias
ORIGIN = "origin"  # tag, with one of the next three values
RUN, RETRAINING, SAMPLE = "run", "retraining", "sample"
MODEL = "model"  # the package's place among a run's artifacts


def kept_folder(run_id: str) -> Path | None:
    """The run's artifacts, if MLflow keeps them on this machine."""
    artifacts = urlsplit(store.client().get_run(run_id).info.artifact_uri)
    return Path(url2pathname(artifacts.path)) if artifacts.scheme in ("file", "") else None


def register(name: str, run_id: str, origin: str) -> int:
    client = store.client()
    with lock("registry"):
        if existing := client.search_model_versions(f"name = '{name}' AND run_id = '{run_id}'"):
            if origin != RETRAINING:  # it has now been asked for by hand
                client.set_model_version_tag(name, existing[0].version, ORIGIN, origin)
            return int(existing[0].version)
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        source = f"{client.get_run(run_id).info.artifact_uri}/{MODEL}"
        return int(client.create_model_version(name, source, run_id, {ORIGIN: origin}).version)


def champion(name: str) -> int | None:
    version = _aliases(name).get(CHAMPION)
    return int(version) if version else None


def newest(name: str, origin: str) -> int | None:
    return max((int(one.version) for one in _versions(name) if one.tags.get(ORIGIN, RUN) == origin), default=None)


def in_use(name: str) -> int | None:
    """The version that retraining goes on from."""
    return champion(name) or newest(name, RUN)


def names() -> list[str]:
    """Of the models that dkt registered. A shared MLflow server also holds other people's."""
    if not store.exists():
        return []
    found, token = [], None
    while True:
        page = store.client().search_registered_models(page_token=token)
        found += [model.name for model in page if any(ORIGIN in one.tags for one in model.latest_versions)]
        if not (token := page.token):
            return found


def turned_down(name: str) -> dict[str, Any] | None:
    """The newest challenger and the reason, if it was turned down and nothing has been promoted over it since."""
    version = newest(name, RETRAINING)
    if not version or version <= (champion(name) or 0):
        return None
    tags = store.client().get_run(str(store.client().get_model_version(name, str(version)).run_id)).data.tags
    return {"version": version, "reason": tags["promotion_reason"]} if tags.get("promotion") == "turned down" else None


def description(name: str, version: int) -> dict[str, Any] | None:
    """The version's model.json, unless its files are lost or cut."""
    with scratch() as temporary:
        model = _intact_copy(_source(name, version), temporary)
        return json.loads((model / "model.json").read_text()) if model else None


def holds(name: str, run_id: str | None) -> bool:
    return any(one.run_id == run_id for one in _versions(name))


def check_version(name: str, version: int) -> None:
    if not (numbers := _numbers(name)):
        raise _no_model(name)
    if version not in numbers:
        raise BadInput(f"{name} has no version {version} in {store.shown()}. Its newest is {max(numbers)}.")


def is_intact(name: str, version: int) -> bool:
    return description(name, version) is not None


def promote(name: str, version: int) -> None:
    if not is_intact(name, version):
        raise _lost(name, version)
    # Earlier releases registered these.
    run_id = store.client().get_model_version(name, str(version)).run_id
    if run_id and store.client().get_run(run_id).data.tags.get("looks_leaky") == "true":
        raise BadInput(f"Version {version} of {name} was trained on data that looks leaky, so it is never promoted.")
    store.client().set_registered_model_alias(name, CHAMPION, str(version))


def deciding(name: str) -> FileLock:
    """Held from reading who is champion to moving the alias, so that a roll-back is never overwritten."""
    return lock(f"champion-{name}")


def numbered(name: str, reference: str | int | None) -> tuple[str, int, str] | None:
    """The registered model and version that `--from` means now, and words that say which. None if it means none."""
    if reference is None:
        version, why = _default_version(name)
        return name, version, f"{name} version {version}, {why}"
    reference = f"models:/{name}@{CHAMPION}" if reference == CHAMPION else str(reference)
    if reference.isdecimal():
        return name, int(reference), f"{name} version {reference}"
    if not (registered := re.fullmatch(r"models:/([^/@]+)([/@])(.+)", reference)):
        return None
    # Resolved here, as MLflow would ask its process-wide registry, which is not the one under DKT_HOME.
    name, mark, label = registered.groups()
    store.check_name(name)
    return name, _labelled(name, label, alias=mark == "@"), reference


@contextmanager
def chosen(name: str, reference: str | int | None) -> Iterator[tuple[Path, str]]:
    """The saved model that `--from` means, in a folder that lasts for the block, and words that say which it is."""
    if found := numbered(name, reference):
        name, version, which = found
    elif (path := Path(reference := str(reference)).expanduser()).is_dir():
        yield path / INSIDE if (path / "MLmodel").exists() else path, f"the model in {reference}"
        return
    elif ":/" in reference:
        with scratch() as temporary:
            if not (package := _download(reference, temporary)):
                raise BadInput(f"There is no model at {reference}. Choose another with --from.")
            yield package / INSIDE, reference
        return
    else:
        raise BadInput(
            f"--from {reference} is not a version or an MLflow URI, and there is no folder {path.resolve()}."
        )
    source = _source(name, version)
    with scratch() as temporary:
        if not (copy := _intact_copy(source, temporary)):
            raise _lost(name, version)
        yield copy, which


def _intact_copy(source: str, to: Path) -> Path | None:
    """The saved model in a registered package, unless one of its files is lost or cut."""
    if not (model := _download(f"{source}/{INSIDE}", to)):
        return None
    try:
        # A model of format 1 has no test metrics, so those may be absent, but not cut.
        for description in {model / "model.json", model / "split.json", *model.glob("*.json")}:
            json.loads(description.read_text())
        with zipfile.ZipFile(model / "weights.npz") as weights:
            return model if weights.testzip() is None else None
    except FileNotFoundError, ValueError, zipfile.BadZipFile:
        return None


def _lost(name: str, version: int) -> BadInput:
    place = unquote(_source(name, version)).removeprefix("file://")
    return BadInput(
        f"The files of {name} version {version} are lost or cut, in {place}. Restore that folder from a backup, "
        "train again with `dkt retrain` or `dkt run`, or choose a version that is whole."
    )


def _source(name: str, version: int) -> str:
    check_version(name, version)
    return store.client().get_model_version_download_uri(name, str(version))


def _labelled(name: str, label: str, alias: bool) -> int:
    if not (numbers := _numbers(name)):
        raise _no_model(name)
    meanings = _aliases(name) if alias else {"latest": str(max(numbers))}
    version = str(meanings.get(label, "" if alias else label))
    if version not in map(str, numbers):
        remedy = "Make a version the champion with `dkt promote`" if label == CHAMPION else "Choose another with --from"
        raise BadInput(f"{name} has no {'alias' if alias else 'version'} {label} in {store.shown()}. {remedy}.")
    return int(version)


def _aliases(name: str) -> dict[str, str]:
    registered = store.exists() and store.client().search_registered_models(f"name = '{name}'")
    return store.client().get_registered_model(name).aliases if registered else {}


def _download(source: str, to: Path) -> Path | None:
    """None if nothing is there. A store that is down, or that refuses us, has not lost anything, so that is raised."""
    from mlflow.artifacts import download_artifacts, list_artifacts
    from mlflow.exceptions import MlflowException

    uri = store.client().tracking_uri
    try:
        found = list_artifacts(source, tracking_uri=uri)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        return None
    return Path(download_artifacts(source, dst_path=str(to), tracking_uri=uri)) if found else None


def _default_version(name: str) -> tuple[int, str]:
    if version := champion(name):
        return version, "the champion"
    # With no champion, all that retraining made was turned down. Simulated learners never displace real ones.
    if version := newest(name, RUN) or newest(name, SAMPLE):
        return version, "the newest, as there is no champion"
    if numbers := _numbers(name):
        raise BadInput(
            f"There is no model called {name} to use in {store.shown()}: retraining turned down every version. "
            f"To use the newest anyway, pass --from {max(numbers)}, or run `dkt promote {max(numbers)}`."
        )
    raise _no_model(name)


def _no_model(name: str) -> BadInput:
    others = names()
    remedy = f"Choose one of {', '.join(others)} with --name, or train" if others else "Train"
    return BadInput(f"There is no model called {name} in {store.shown()}. {remedy} one with `dkt run`. {where()}")


def _versions(name: str) -> "list[ModelVersion]":
    return store.client().search_model_versions(f"name = '{name}'") if store.exists() else []


def _numbers(name: str) -> list[int]:
    return [int(one.version) for one in _versions(name)]
