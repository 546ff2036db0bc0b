"""senone kaldi"""

from __future__ import annotations

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from senone.compat.kaldi.programs import PROGRAMS
from senone.errors import require

_MARK = "# senone's stand-in for Kaldi's program of this name"


def run(args: Namespace) -> int:
    require(bool(args.install) != bool(args.program), "give either a PROGRAM or --install DIR")
    if args.install:
        return _install(args.install.absolute(), args.all)
    require(args.program in PROGRAMS, f"senone has no {args.program}; it has {', '.join(PROGRAMS)}")
    from senone.compat.kaldi.programs import running

    return running.run(args.program, args.arguments)


def _install(folder: Path, everything: bool) -> int:
    from senone.formats.files import write_text

    names = [name for name, program in PROGRAMS.items() if everything or program.worth_replacing]
    for path in (folder / name for name in names):
        require(
            not path.exists() or _MARK.encode() in path.read_bytes()[:200],
            f"{path} is not senone's, and would be overwritten; choose a new folder",
        )
    for name in names:
        # -P keeps the recipe's own Python files off the module path.
        command = shlex.join([sys.executable, "-P", "-m", "senone", "kaldi", name])
        write_text(folder / name, f'#!/bin/sh\n{_MARK}\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    print(f"Wrote {', '.join(names)}.\nAdd this line at the end of path.sh:", file=sys.stderr)
    print(f'export PATH={shlex.quote(str(folder))}:"$PATH"')
    return 0
