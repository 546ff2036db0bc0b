"""senone align"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from senone.cli.common import given, guessing, open_corpus, open_model
from senone.cli.console import Console
from senone.cli.documents import Document, Tables, documents
from senone.cli.outputs import account, check_export_folder, check_utterance_files
from senone.corpus import Corpus
from senone.formats.files import write_text
from senone.formats.intervals import Interval, format_ctm, format_json
from senone.recipes.corpora import align_corpus, process
from senone.recipes.failures import successes
from senone.search.aligner import Aligner, Alignment
from senone.search.paths import Paths
from senone.search.recording import Recording
from senone.search.timing import Timing
from senone.search.two_pass import Voice

_SUFFIXES = {"textgrid": ".TextGrid", "ctm": ".ctm", "json": ".json"}
_TABLES = ("words", "phones", "flags")


def run(args: Namespace) -> int:
    corpus, timing = open_corpus(args), Timing(**given(args, "silence", "min_pause", "refine"))
    options = given(args, "beam", "adapt", "strict") | guessing(args)
    aligner = Aligner(open_model(args, corpus), timing=timing, **options)
    if args.format == "kaldi":
        return _align_for_kaldi(args, aligner, corpus)
    check_utterance_files(args, corpus, _SUFFIXES[args.format])
    console, scores = Console(), {}
    results = align_corpus(aligner, corpus, args.jobs, console, args.scheduler)
    with Tables(args.output, _TABLES) as tables:
        for document in documents(results, corpus, console):
            speakers = {
                name: Alignment.joined(parts, document.duration)
                for name, parts in document.speakers.items()
            }
            _write(args, document, speakers)
            for name, alignment in speakers.items():
                tables.add(document.id, name, [getattr(alignment, table) for table in _TABLES])
            weights = [len(alignment.words) for alignment in speakers.values()]
            confidence = np.dot(weights, [own.confidence for own in speakers.values()]) / sum(
                weights
            )
            scores[document.id] = round(confidence, 3), sum(len(a.flags) for a in speakers.values())
    if flagged := sum(bool(flags) for _, flags in scores.values()):
        console.note(
            f"{flagged:,} transcripts seem to have errors; see {args.output / 'flags.tsv'}"
        )
    return account(corpus, console, args, in_folder=True, scores=scores)


def _write(args: Namespace, document: Document[Alignment], speakers: dict[str, Alignment]) -> None:
    path, alone = args.output / f"{document.id}{_SUFFIXES[args.format]}", len(document.names) == 1
    if args.format == "ctm":
        for tier, place in (("words", path), ("phones", path.with_suffix(".phones.ctm"))):
            lines = (
                format_ctm(document.id, own.tiers[tier], "1" if alone else name)
                for name, own in speakers.items()
            )
            write_text(place, "".join(lines))
        return
    tiers: dict[str, Sequence[Interval]] = {}
    for name, alignment in speakers.items():
        own = alignment.tiers | ({"languages": alignment.languages} if alignment.languages else {})
        if args.format == "json" or args.confidence_tiers:
            own["flags"] = alignment.flags
        if args.format == "textgrid" and args.confidence_tiers:
            for kind, intervals in (("word", alignment.words), ("phone", alignment.phones)):
                own[f"{kind} confidence"] = [
                    i._replace(label=f"{i.confidence:.2f}") for i in intervals
                ]
        tiers |= document.named(name, own)
    if args.format == "json":
        confidence = min(alignment.confidence for alignment in speakers.values())
        write_text(path, format_json(tiers, duration=document.duration, confidence=confidence))
    else:
        document.write_textgrid(path, tiers)


def _align_for_kaldi(args: Namespace, aligner: Aligner, corpus: Corpus) -> int:
    from senone.compat.kaldi.alignments import write_alignments
    from senone.compat.kaldi.exporting import KaldiExport
    from senone.model.transplant import standalone

    check_export_folder(args)
    # Kaldi's tools will take an unknown word for the filler, so here it must be one too.
    options = given(args, "beam", "adapt")
    aligner = Aligner(standalone(aligner.model), timing=aligner.timing, guess=None, **options)
    export, console = KaldiExport(aligner.model), Console()

    def align(aligner: Aligner, recording: Recording, voice: Voice) -> Paths:
        return aligner.search(voice.frames(recording), recording.tokens, voice.speaker)

    results = process("Aligning", align, aligner, corpus, args.jobs, console, args.scheduler)
    alignments = {
        name: np.concatenate([export.alignment(path) for _, path in parts])
        for name, parts in successes(results, console)
    }
    if alignments:
        write_alignments(export, alignments, corpus, args.output)
    return account(corpus, console, args, in_folder=True)
