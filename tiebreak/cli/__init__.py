"""The `tiebreak` command. Modules here import what a command needs only when it runs."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

from tiebreak.review.errors import InputError, TiebreakError


def main(arguments: Sequence[str] | None = None) -> int:
    # A short command is mostly imports, whose objects the collector would only walk in vain.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from tiebreak.cli.app import create_app
    from tiebreak.cli.terminal import BAD_INPUT, FAILED, tell

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        create_app()(arguments, prog_name="tiebreak")
    except SystemExit as end:
        if isinstance(end.code, str):
            tell(end.code)
        return FAILED if isinstance(end.code, str) else end.code or 0
    except TiebreakError as error:
        tell(f"Error: {error}")
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except OSError as error:
        tell(f"Error: {error}")
        return FAILED
    except Exception as error:
        tell(f"Unexpected error, which is a bug in Tiebreak: {type(error).__name__}: {error}")
        return FAILED
    return 0
