"""senone assess"""

from __future__ import annotations

import os
from argparse import Namespace

from senone.cli.common import account, check_utterance_files, open_corpus, open_model
from senone.cli.console import Console
from senone.formats.files import write_text
from senone.formats.intervals import Interval, format_textgrid
from senone.formats.tables import write_table
from senone.recipes.corpora import process
from senone.recipes.speech import successes
from senone.search.assessment import Assessment, Assessor


def run(args: Namespace) -> int:
    assessor, corpus, console = (
        Assessor(open_model(args), adapt=args.adapt),
        open_corpus(args),
        Console(),
    )
    check_utterance_files(args, corpus, ".TextGrid")
    results = process(
        "Assessing",
        assessor.assess_recording,
        assessor.aligner,
        assessor.model.words,
        corpus,
        args.jobs,
        console,
    )
    words, phones = [], []
    for name, assessment in successes(results, console):
        write_text(args.output / f"{name}.TextGrid", _textgrid(assessment))
        for word in assessment.words:
            words.append((name, word.start, word.end, word.word, _shown(word.score)))
            phones += [
                (
                    name,
                    p.start,
                    p.end,
                    word.word,
                    p.phone,
                    _shown(p.score),
                    p.heard,
                    _shown(p.distance),
                )
                for p in word.phones
            ]
    write_table(args.output / "words.tsv", ("id", "start", "end", "word", "score"), words)
    write_table(
        args.output / "phones.tsv",
        ("id", "start", "end", "word", "phone", "score", "heard", "distance"),
        phones,
    )
    return account((utterance.id for utterance in corpus), console, os.path.join(args.output, ""))


def _shown(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def _textgrid(assessment: Assessment) -> str:
    words, phones = assessment.words, [phone for word in assessment.words for phone in word.phones]
    tiers = {
        "words": [Interval(w.start, w.end, w.word) for w in words],
        "word scores": [Interval(w.start, w.end, _shown(w.score)[:4]) for w in words],
        "phones": [Interval(p.start, p.end, p.phone) for p in phones],
        "phone scores": [Interval(p.start, p.end, _shown(p.score)[:4]) for p in phones],
        "heard": [Interval(p.start, p.end, p.heard) for p in phones],
    }
    return format_textgrid(tiers, assessment.duration)
