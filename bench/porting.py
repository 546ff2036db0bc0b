"""Multilingual models: the three kinds of sharing, porting's ladder, and unseen languages."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import senone
from comparison import (
    QUICK,
    Comparison,
    arguments,
    run_parts,
    show_accuracy,
    show_row,
    show_speed,
    wer,
)
from kaldi_peer import KaldiPeer
from senone.formats.textgrids import read_textgrid
from senone.search.scoring import boundary_errors
from workspace import Cost

CORPORA = {
    "en": "librispeech",
    **{code: f"multilingual/{code}" for code in ("cs", "es", "fr", "it", "nl", "ru")},
}
TARGETS = ("en", "cs")
MINUTES = (5, 15, 25, 60)
KALDI_SIZE = (400, 2500)


def multilingual(
    args: Namespace, name: str, *options: object, without: str = "", every: int = 0
) -> Path:
    """With `every`, one utterance in that many is held out. A model that is there is used again."""
    runs = {code: Comparison(args, corpus) for code, corpus in CORPORA.items() if code != without}
    run, model = next(iter(runs.values())), args.work.resolve() / f"{name}.senone"
    words = [
        word
        for code, own in runs.items()
        for word in ("--language", code, own.wav("train"), own.lexicon)
    ]
    if every:
        ids = [
            f"{code}/{u.id}"
            for code, own in runs.items()
            for u in senone.Corpus.load(own.wav("train"))
        ]
        (subset := run.folder / "kept.txt").write_text("\n".join(np.delete(ids, np.s_[::every])))
        words += ["--subset", subset]
    if not model.exists():
        print(
            f"{name}: trained in {run.senone('train', *words, *options, '-o', model)}", flush=True
        )
    return model


def sharing(args: Namespace) -> None:
    """Languages are identified on held-out utterances, most of whose speakers were trained on."""
    held = [
        (code, u)
        for code, name in CORPORA.items()
        for u in senone.Corpus.load(Comparison(args, name).wav("train"))
    ][::20]
    corpus = senone.Corpus(tuple(replace(u, id=f"{code}/{u.id}") for code, u in held))
    english = senone.Corpus.load(Comparison(args, "librispeech").wav("dev"))
    for kind in ("separate", "mixed", "tagged"):
        model = multilingual(
            args, kind, "--sharing", kind, "--stop", "size", "--states", 3500, every=20
        )
        rates = [wer(Comparison(args, CORPORA[code]).decode(model, *QUICK)[1]) for code in TARGETS]
        identifier = senone.Identifier(senone.load(model))
        right = [
            next(iter(odds)) == name[:2]
            for name, odds in senone.identify_corpus(identifier, corpus)
        ]
        unheard = [
            next(iter(odds)) == "en" for _, odds in senone.identify_corpus(identifier, english)
        ]
        show_row(kind, *rates, 100 * np.mean(right), 100 * np.mean(unheard))


def ported(run: Comparison, source: Path, subset: Path, *options: object) -> tuple[Cost, Path]:
    model = run.folder / "ported.senone"
    return run.senone(
        "port", source, run.wav("train"), run.lexicon, "--subset", subset, "-o", model, *options
    ), model


def ladder(args: Namespace) -> None:
    _, panels = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
    for code, axes in zip(TARGETS, panels, strict=True):
        run, source = (
            Comparison(args, CORPORA[code]),
            multilingual(args, f"without-{code}", without=code),
        )
        subspace = multilingual(args, f"without-{code}-sgmm", "--until", "sgmm", without=code)
        mapped = wer(
            run.decode(ported(run, source, run.minutes(5), "--steps", "map")[1], *QUICK)[1]
        )
        print(f"{code}, mapping only: {mapped:.1f}", flush=True)
        curves: dict[str, list[float]] = {}
        for minutes in MINUTES:
            subset = run.minutes(minutes)
            errors = {
                "adapted": run.decode(
                    ported(run, source, subset, "--steps", "align,adapt")[1], *QUICK
                )[1],
                "specialised": run.decode(ported(run, source, subset)[1], *QUICK)[1],
                "subspace": run.decode(ported(run, subspace, subset)[1], *QUICK)[1],
                "from scratch": run.decode(run.train("scratch", "--subset", subset)[1], *QUICK)[1],
            }
            print(code, minutes, {name: round(wer(own), 1) for name, own in errors.items()})
            show_accuracy("  specialisation", errors["adapted"], errors["specialised"])
            show_accuracy("  porting", errors["from scratch"], errors["specialised"])
            for name, own in errors.items():
                curves.setdefault(name, []).append(wer(own))
        draw(axes, {"en": "English", "cs": "Czech"}[code], mapped, curves)
    panels[0].legend(frameon=False)
    plt.savefig(args.work / "porting.png", dpi=100)


def draw(axes: plt.Axes, title: str, mapped: float, curves: dict[str, list[float]]) -> None:
    axes.plot([0], [mapped], "ks", label="mapping only")
    for name, rates in curves.items():
        axes.plot(MINUTES, rates, "o-", label=name)
    axes.set(title=title, xlabel="Minutes of speech", ylabel="WER, %", xticks=[0, *MINUTES])


def fifteen_minutes(args: Namespace) -> None:
    """With the default search."""
    for code in TARGETS:
        run = Comparison(args, CORPORA[code])
        source, subset = multilingual(args, f"without-{code}", without=code), run.minutes(15)
        errors = run.decode(ported(run, source, subset)[1])[1]
        for stage in ("sat", "sgmm"):
            scratch = run.train("scratch", "--subset", subset, "--until", stage)[1]
            show_accuracy(f"{code}, against {stage} from scratch", run.decode(scratch)[1], errors)


def beside_kaldi(args: Namespace) -> None:
    """Kaldi trains a speaker-adaptive model on 15 minutes, and decodes at its best LM weight."""
    for code in TARGETS:
        run = Comparison(args, CORPORA[code])
        source, subset = multilingual(args, f"without-{code}", without=code), run.minutes(15)
        kaldi = KaldiPeer(run.folder / "kaldi-15", args.recipes, args.kaldi_bin)
        kaldi.add_data("train", run.wav("train"), subset.read_text().split())
        kaldi.add_language(run.lexicon, run.lm)
        peer = kaldi.features("train") + kaldi.monophones(shortest=None)
        peer += (
            kaldi.triphones("tri", *KALDI_SIZE)
            + kaldi.lda("lda", *KALDI_SIZE)
            + kaldi.sat(*KALDI_SIZE)
        )
        cost, model = ported(run, source, subset)
        show_speed(f"{code}, porting beside Kaldi's training", peer, cost)
        if not args.times_only:
            kaldi.add_data("test", run.wav("test"))
            kaldi.features("test")
            heard = kaldi.best_decode("decode_fmllr.sh", "sat", "test")[1]
            show_accuracy(f"{code}, against Kaldi", run.errors(heard), run.decode(model)[1])


def unseen_languages(args: Namespace) -> None:
    """Refinement was developed on every other language, so the rest are also shown alone."""
    run = Comparison(args, "voxangeles")
    own, aligned = run.folder / "own.senone", run.folder / "aligned"
    run.senone("train", run.wav("audio"), run.lexicon, "-o", own)
    references = sorted((run.source / "reference").rglob("*.TextGrid"))
    print("files, seconds; mean and median ms of all, the held-out languages, those off the grid")
    held_out = sorted({path.parent.name for path in references})[1::2]
    for name, model in (
        ("seven languages", multilingual(args, "seven")),
        ("trained on itself", own),
    ):
        for option in ("--refine", "--no-refine"):
            cost = run.senone(
                "align", model, run.wav("audio"), "--lexicon", run.lexicon, "-o", aligned, option
            )
            rows = []
            for path in references:
                true, found = (
                    read_textgrid(p)["phones"]
                    for p in (path, aligned / path.parent.name / path.name)
                )
                off_grid = [
                    abs(100 * t - round(100 * t)) > 1e-3 for phone in true for t in phone[:2]
                ]
                errors = boundary_errors(true, found)
                off_grid = off_grid if len(off_grid) == len(errors) else [False] * len(errors)
                rows += [
                    (1000 * e, path.parent.name in held_out, off)
                    for e, off in zip(errors, off_grid, strict=True)
                ]
            errors, held, off = np.array(rows).T
            parts = errors, errors[held > 0], errors[off > 0]
            figures = (average(part) for part in parts for average in (np.mean, np.median))
            show_row(f"{name} {option}", len(references), cost.wall, *figures)


if __name__ == "__main__":
    parser = arguments(__doc__, "kaldi")
    parser.add_argument("--times-only", action="store_true", help="skip Kaldi's slow decoding")
    run_parts(parser.parse_args(), unseen_languages, sharing, ladder, fifteen_minutes, beside_kaldi)
