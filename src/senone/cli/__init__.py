"""The `senone` command."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Sequence

from senone.errors import InputError

NOTHING_DONE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if all was done, 1 if some inputs failed, and 2 if nothing could be done."""
    # Starting BLAS's threads takes time, and they would never be used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from senone.cli.arguments import parse_arguments

    # Start-up makes many objects and no garbage, so the collector need not look so often.
    gc.set_threshold(200_000)
    # Once a block this large has been freed, glibc keeps smaller ones for reuse, where it would
    # have the kernel map and zero each of them anew.
    bytes(31 << 20)
    args = parse_arguments(argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        status: int = importlib.import_module(f"senone.cli.{args.command}").run(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MemoryError:
        problem = "out of memory"
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except InputError as error:
        problem = str(error)
    print(f"senone: error: {problem}", file=sys.stderr)
    return NOTHING_DONE
