"""senone align"""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from senone.cli.common import account, check_folder, given, open_corpus, open_model
from senone.cli.console import Console
from senone.errors import require
from senone.formats.files import write_text
from senone.formats.intervals import format_ctm, format_json, format_textgrid
from senone.recipes.corpora import align_corpus
from senone.recipes.speech import Failure
from senone.search.aligner import Aligner, Alignment

_SUFFIXES = {"textgrid": ".TextGrid", "ctm": ".ctm", "json": ".json"}


def run(args: Namespace) -> int:
    aligner, corpus = Aligner(open_model(args), **given(args, "beam")), open_corpus(args)
    check_folder(args.output)
    ids, suffix = [utterance.id for utterance in corpus], _SUFFIXES[args.format]
    if args.output.is_dir() and args.output.samefile(args.corpus):
        # Files among the recordings may be a user's own annotation.
        for path in (args.output / f"{name}{suffix}" for name in ids):
            require(not path.exists(), f"{path} would be overwritten; choose another folder for -o")
    console = Console()
    for name, result in align_corpus(aligner, corpus, args.jobs, console):
        if isinstance(result, Failure):
            console.failed(name, result.reason)
        else:
            _write(args.output, name, suffix, result)
    return account(ids, console, os.path.join(args.output, ""))


def _write(folder: Path, name: str, suffix: str, alignment: Alignment) -> None:
    if suffix == ".ctm":
        write_text(folder / f"{name}.phones.ctm", format_ctm(name, alignment.phones))
        text = format_ctm(name, alignment.words)
    else:
        formatter = format_json if suffix == ".json" else format_textgrid
        text = formatter(alignment.tiers, alignment.duration)
    write_text(folder / f"{name}{suffix}", text)
