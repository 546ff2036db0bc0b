"""senone report"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.outputs import check_output_file
from senone.compat.loading import load
from senone.report import write_report


def run(args: Namespace) -> int:
    check_output_file(args)
    write_report(load(args.model), args.output, args.model.name)
    return 0
