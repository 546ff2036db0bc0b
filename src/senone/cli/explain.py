"""senone explain"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.console import printable
from senone.compat.loading import load
from senone.errors import require
from senone.report import contexts_in, explain


def run(args: Namespace) -> int:
    require(
        bool(args.phones) != (args.state is not None), "give either a context's phones or --state"
    )
    model = load(args.model)
    if args.state is not None:
        lines = [f"{frames:8,.0f}  {context}" for context, frames in contexts_in(model, args.state)]
    else:
        lines = []
        for context, steps, state in explain(
            model, " ".join(args.phones).split(), args.position, args.language
        ):
            lines += [
                context,
                *(f"  {asked} {answer}" for asked, answer in steps),
                f"  state {state}",
            ]
    print("\n".join(map(printable, lines)))
    return 0
