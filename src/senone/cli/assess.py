"""senone assess"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

from senone.cli.common import open_corpus, open_model
from senone.cli.console import Console
from senone.cli.documents import documents
from senone.cli.outputs import account, check_utterance_files
from senone.formats.intervals import Interval, Tiers
from senone.formats.tables import write_table
from senone.recipes.corpora import assess_corpus
from senone.search.assessment import Assessment, Assessor

_PHONE_COLUMNS = ("id", "start", "end", "word", "phone", "score", "heard", "distance")


def run(args: Namespace) -> int:
    corpus, console = open_corpus(args), Console()
    assessor = Assessor(open_model(args, corpus), adapt=args.adapt)
    check_utterance_files(args, corpus, ".TextGrid")
    results = assess_corpus(assessor, corpus, args.jobs, console, args.scheduler)
    words, phones = [], []
    for document in documents(results, corpus, console):
        name, tiers = document.id, dict[str, Sequence[Interval]]()
        for speaker, parts in document.speakers.items():
            assessment = Assessment.joined(parts)
            tiers |= document.named(speaker, _tiers(assessment))
            for word in assessment.words:
                words.append((name, word.start, word.end, word.word, _shown(word.score)))
                for start, end, phone, score, heard, distance in word.phones:
                    judged = _shown(score), heard, _shown(distance)
                    phones.append((name, start, end, word.word, phone, *judged))
        document.write_textgrid(args.output / f"{name}.TextGrid", tiers)
    write_table(args.output / "words.tsv", ("id", "start", "end", "word", "score"), words)
    write_table(args.output / "phones.tsv", _PHONE_COLUMNS, phones)
    return account(corpus, console, args, in_folder=True)


def _shown(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def _tiers(assessment: Assessment) -> Tiers:
    words, phones = assessment.words, [phone for word in assessment.words for phone in word.phones]
    return {
        "words": [Interval(w.start, w.end, w.word) for w in words],
        "word scores": [Interval(w.start, w.end, _shown(w.score)[:4]) for w in words],
        "phones": [Interval(p.start, p.end, p.phone) for p in phones],
        "phone scores": [Interval(p.start, p.end, _shown(p.score)[:4]) for p in phones],
        "heard": [Interval(p.start, p.end, p.heard) for p in phones],
    }
