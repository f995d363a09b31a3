"""The stages from an export to the cleaned answers."""

import json
from pathlib import Path

from dkt.errors import BadInput
from dkt.ingest.options import ReadOptions
from tasks.cache import Output, cached, file_digest, key
from tasks.code import code_digest
from tasks.sources import fetch
from tasks.stage import stage


@stage
def download(source: str) -> Output:
    return fetch(source)


@stage
def read(path: Path, options: ReadOptions, downloaded: Output | None = None) -> Output:
    """One export. It is known by its content, so a renamed file is not parsed again.

    `downloaded` is the stage that the file came from, which gives Prefect's graph its edge.
    """
    digest = _digest(path)

    def build(folder: Path) -> None:
        from dkt import ingest

        export = ingest.read(path, options)
        if _digest(path) != digest:
            raise OSError(f"{path} changed while it was being read.")
        export.save(folder / "export.parquet")

    settings = options.model_dump(
        mode="json", exclude={"skills", "min_answers", "as_published"}
    )  # cleaning applies those
    return cached("read", key(digest, settings, code_digest(__name__)), build)


@stage
def clean(exports: list[Output], options: ReadOptions) -> Output:
    def build(folder: Path) -> None:
        from dkt import ingest
        from dkt.answers import write_parquet
        from dkt.ingest import clean

        answers, summary = clean.clean([ingest.Export.load(one.folder / "export.parquet") for one in exports], options)
        write_parquet(answers, folder / "answers.parquet")
        (folder / "summary.json").write_text(json.dumps(summary.model_dump() | {"as_published": options.as_published}))

    settings = options.model_dump(mode="json") | {"skills": options.skills and _digest(options.skills)}
    return cached("clean", key([export.digest for export in exports], settings, code_digest(__name__)), build)


def _digest(path: Path) -> str:
    try:
        return file_digest(path)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
