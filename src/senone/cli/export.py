"""senone export"""

from __future__ import annotations

import importlib
from argparse import Namespace

from senone.cli.common import open_model
from senone.cli.outputs import check_export_folder
from senone.model.transplant import standalone

_MODULES = {"kaldi": "kaldi.exporting", "sphinx": "sphinx", "htk": "htk"}


def run(args: Namespace) -> int:
    model = standalone(open_model(args))
    check_export_folder(args)
    importlib.import_module(f"senone.compat.{_MODULES[args.to]}").export(model, args.output)
    return 0
