"""What each part of the subspace model gains on LibriSpeech, and how well `assess` finds errors."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

import senone
from comparison import Comparison, arguments, show_accuracy
from senone.formats.lexicon import Entry
from senone.progress import SILENT
from senone.recipes.failures import successes

# Phones that differ in one feature, or are neighbours in the vowel space.
NEAR = """P-B T-D K-G F-V TH-DH S-Z SH-ZH CH-JH M-N N-NG S-SH F-TH L-R W-L Y-IY HH-F
IY-IH IH-EH EH-AE AA-AO AH-AA UH-UW OW-AO EY-EH AY-AA AW-AA OY-OW ER-AH"""


def table(run: Comparison) -> None:
    plain = ["--until", "sgmm", "--no-speaker-adaptation"]
    model = run.train("gmm", "--until", "lda", "--eigenvoices", 20)[1]
    baseline = run.decode(model)[1]
    show_accuracy("GMM with eigenvoices", baseline, run.decode(model, "--adapt", "eigenvoice")[1])
    for name, options in {
        "One substate a state, flat start": [*plain, "--substates", 1, "--start", "flat"],
        "One substate a state, product start": [*plain, "--substates", 1],
        "With substates": plain,
        "With fMLLR and the speaker subspace": ["--until", "sgmm"],
    }.items():
        show_accuracy(name, baseline, run.decode(run.train("sgmm", *options)[1])[1])


def equal_error_rate(model: senone.Model, corpus: senone.Corpus) -> float:
    """In percent, with one phone in ten swapped. Each word token has one pronunciation: the one
    that alignment chose for it, then altered.
    """
    near: dict[str, list[str]] = {}
    for a, b in (pair.split("-") for pair in NEAR.split()):
        near.setdefault(a, []).append(b)
        near.setdefault(b, []).append(a)
    random, entries, texts, swapped = np.random.default_rng(0), [], {}, {}
    for name, alignment in successes(
        senone.align_corpus(senone.Aligner(model, guess=None, strict=True), corpus), SILENT
    ):
        texts[name], swapped[name] = [], []
        for word in alignment.words:
            said = [p.label for p in alignment.phones if word.start <= p.start < word.end]
            expected = [
                random.choice(near[p]) if p in near and random.random() < 0.1 else p for p in said
            ]
            texts[name].append(f"w{len(entries)}")
            entries.append(Entry(texts[name][-1], tuple(map(str, expected))))
            swapped[name] += [a != b for a, b in zip(said, expected, strict=True)]
    assessor = senone.Assessor(model, senone.Lexicon.from_entries(entries))
    altered = senone.Corpus(tuple(replace(u, words=" ".join(texts[u.id])) for u in corpus))
    results = senone.assess_corpus(assessor, altered)
    rows = sorted(
        (phone.score, wrong)
        for name, assessment in successes(results, SILENT)
        for phone, wrong in zip(
            (p for w in assessment.words for p in w.phones), swapped[name], strict=True
        )
        if phone.score is not None
    )
    wrong = np.array([wrong for _, wrong in rows])
    missed, false = 1 - wrong.cumsum() / wrong.sum(), (~wrong).cumsum() / (~wrong).sum()
    return float(100 * np.maximum(missed, false).min())


if __name__ == "__main__":
    run = Comparison(arguments(__doc__).parse_args(), "librispeech")
    table(run)
    for name in ("gmm", "sgmm"):
        rate = equal_error_rate(
            senone.load(run.folder / f"{name}.senone"), senone.Corpus.load(run.wav("test"))
        )
        print(f"assess with the {name.upper()}: equal error rate {rate:.1f}%")
