"""senone align"""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from senone.arrays import Ints
from senone.cli.common import (
    account,
    check_export_folder,
    check_utterance_files,
    given,
    open_corpus,
    open_model,
)
from senone.cli.console import Console
from senone.corpus import Corpus
from senone.formats.files import write_text
from senone.formats.intervals import format_ctm, format_json, format_textgrid
from senone.recipes.corpora import align_corpus, process
from senone.recipes.speech import successes
from senone.search.aligner import Aligner, Alignment
from senone.search.two_pass import Recording, Voice

_SUFFIXES = {"textgrid": ".TextGrid", "ctm": ".ctm", "json": ".json"}


def run(args: Namespace) -> int:
    aligner, corpus = Aligner(open_model(args), **given(args, "beam", "adapt")), open_corpus(args)
    if args.format == "kaldi":
        return _align_for_kaldi(args, aligner, corpus)
    ids, suffix = [utterance.id for utterance in corpus], _SUFFIXES[args.format]
    check_utterance_files(args, corpus, suffix)
    console = Console()
    for name, alignment in successes(align_corpus(aligner, corpus, args.jobs, console), console):
        _write(args.output, name, suffix, alignment)
    return account(ids, console, os.path.join(args.output, ""))


def _align_for_kaldi(args: Namespace, aligner: Aligner, corpus: Corpus) -> int:
    from senone.compat.kaldi.alignments import write_alignments
    from senone.compat.kaldi.exporting import KaldiExport

    check_export_folder(args)
    export, console = KaldiExport(aligner.model), Console()

    def align(recording: Recording, voice: Voice) -> Ints:
        return export.alignment(
            aligner.search(voice.frames(recording), recording.tokens, voice.speaker)
        )

    results = process("Aligning", align, aligner, aligner.model.words, corpus, args.jobs, console)
    if alignments := dict(successes(results, console)):
        write_alignments(export, alignments, corpus, args.output)
    return account((u.id for u in corpus), console, os.path.join(args.output, ""))


def _write(folder: Path, name: str, suffix: str, alignment: Alignment) -> None:
    if suffix == ".ctm":
        write_text(folder / f"{name}.phones.ctm", format_ctm(name, alignment.phones))
        text = format_ctm(name, alignment.words)
    else:
        formatter = format_json if suffix == ".json" else format_textgrid
        text = formatter(alignment.tiers, alignment.duration)
    write_text(folder / f"{name}{suffix}", text)
