"""The `dkt` command."""

import atexit
import gc
import sys

from dkt.errors import BadInput
from flows.cli import interrupts
from tasks.operations.faults import explain


def main() -> int:
    # Imports make millions of objects and no garbage. Collecting among them, and again at exit, takes a second.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        interrupts.install()
        return _run()
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except BadInput as error:
        print(f"dkt: {error.with_cell or error}", file=sys.stderr)
        return 2
    except Exception as error:
        if not (message := explain(error)):
            raise
        print(f"dkt: {message}", file=sys.stderr)
        return 1


def _run() -> int:
    import click

    from flows.cli.commands import dkt

    try:
        return dkt.main(prog_name="dkt", standalone_mode=False) or 0
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.ClickException as error:
        error.show()
        return error.exit_code
