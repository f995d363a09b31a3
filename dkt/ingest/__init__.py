"""From exports to answers: `places` lists what is to be read, `remote` reaches what is not on disk, `documents` opens
a file, one of `formats` finds its columns, `infer` decides how to read them, `apply` reads them, and `clean` makes
one history of them all. `chain` runs all of that.
"""

from importlib import import_module
from typing import Any

_MODULES = {"export_files": "files", "read": "reader", "read_frame": "reader"}
_MODULES |= {"skills_template": "writing", "write_answers": "writing"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `dkt --help` can list the options without loading pyarrow.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
