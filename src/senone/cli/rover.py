"""senone rover"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.console import Console
from senone.cli.outputs import check_output_file
from senone.errors import require
from senone.formats.hypotheses import is_ctm, read_words, write_hypotheses
from senone.search.rover import Voting, rover


def run(args: Namespace) -> int:
    require(len(args.hypotheses) > 1, "give the hypotheses of at least two systems")
    timed = all(map(is_ctm, args.hypotheses))
    require(timed or not is_ctm(args.output), "a CTM file can only be made from CTM files")
    check_output_file(args)
    systems = [read_words(path, args.encoding) for path in args.hypotheses]
    names = sorted({name for system in systems for name in system})
    for path, system in zip(args.hypotheses, systems, strict=True):
        others = (other for other in systems if other is not system)
        require(
            any(system.keys() & other for other in others), f"{path} has none of the others' ids"
        )
        if lacking := [name for name in names if name not in system]:
            Console().note(
                f"{path} has no words for {len(lacking):,} utterances, such as {lacking[0]}"
            )
    options = {name: getattr(args, name) for name in ("votes", "silence", "method")}
    voting = Voting(**{name: value for name, value in options.items() if value is not None})
    write_hypotheses(
        args.output, {n: rover([system.get(n, []) for system in systems], voting) for n in names}
    )
    return 0
