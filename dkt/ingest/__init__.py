"""From a user's file to rows of answers: `files` unpacks it, `sources` opens it, and one of `formats` reads it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dkt.ingest.export import Export as Export
    from dkt.ingest.files import export_files as export_files
    from dkt.ingest.reading import read as read
    from dkt.ingest.reading import read_frame as read_frame
    from dkt.ingest.writing import skills_template as skills_template
    from dkt.ingest.writing import write_answers as write_answers

_MODULES = {
    "Export": "export",
    "export_files": "files",
    "read": "reading",
    "read_frame": "reading",
    "skills_template": "writing",
    "write_answers": "writing",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `dkt --help` can list the options without loading pyarrow.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
