"""Long recordings, faulty transcripts, and harvesting, on LibriSpeech."""

from __future__ import annotations

import json
import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np
import soundfile

import senone
from comparison import QUICK, Comparison, arguments, run_parts, show_accuracy, wer
from loose_text import corrupted, errors_of
from senone.corpus import Utterance
from senone.formats.intervals import Interval
from workspace import SENONE, timed


def words_of(path: Path) -> list[Interval]:
    return [Interval(**word) for word in json.loads(path.read_text())["words"]]


def long_recordings(args: Namespace) -> None:
    run = Comparison(args, "librispeech")
    model, corpus, out = (
        run.train("sat")[1],
        senone.Corpus.load(run.wav("test")),
        run.folder / "long",
    )
    run.senone("align", model, run.wav("test"), "-o", run.folder / "apart", "--format", "json")
    sounds = [soundfile.read(utterance.audio, dtype="int16")[0] for utterance in corpus]
    starts = np.cumsum([0, *map(len, sounds)]) / 16000
    reference = [
        word.shifted(start)
        for utterance, start in zip(corpus, starts, strict=False)
        for word in words_of(run.folder / f"apart/{utterance.id}.json")
    ]
    spoken, folder = [word.label for word in reference], run.folder / "joined"
    folder.mkdir(exist_ok=True)
    for copies, share in ((10, 0), (1, 0.1), (1, 0)):
        with soundfile.SoundFile(folder / "all.wav", "w", 16000, 1) as file:
            for sound in sounds * copies:
                file.write(sound)
        words, places = corrupted(spoken * copies, share, spoken, np.random.default_rng(0))
        (folder / "all.txt").write_text(" ".join(words))
        cost = run.senone("align", model, folder, "-o", out, "--format", "json")
        truth = [word.shifted(copy * starts[-1]) for copy in range(copies) for word in reference]
        near = errors_of(truth, words_of(out / "all.json"), places) <= 0.05
        print(
            f"{copies} times, {share:.0%} wrong: {100 * near.mean():.1f}% of boundaries and "
            f"{100 * near.all(1).mean():.1f}% of words within 50 ms; {cost}",
            flush=True,
        )
    cost = run.senone("train", folder, run.lexicon, "-o", own := run.folder / "long.senone")
    run.senone("align", own, folder, "-o", out, "--format", "json")
    near = errors_of(reference, words_of(out / "all.json"), places) <= 0.05
    print(f"trained on it alone: {cost}; {100 * near.mean():.1f}% of boundaries within 50 ms")


def linked(folder: Path, utterances: list[Utterance], texts: list[str]) -> Path:
    for utterance, text in zip(utterances, texts, strict=True):
        (path := folder / f"{utterance.id}.wav").parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(utterance.audio)
        if text:
            path.with_suffix(".lab").write_text(text)
    return folder


def harvesting(args: Namespace) -> None:
    run, random = Comparison(args, "librispeech"), np.random.default_rng(0)
    everything, listed = senone.Corpus.load(run.wav("train")), run.minutes(15)
    first = list(everything.subset(listed.read_text().split()))
    rest = [utterance for utterance in everything if utterance not in first]
    seed = run.train("seed", "--subset", listed)[1]
    before, after = (run.decode(model, *QUICK)[1] for model in (seed, run.train("sat")[1]))
    print(f"15 minutes: WER {wer(before):.2f}; all, with true transcripts: {wer(after):.2f}")
    spoken = " ".join(utterance.text() for utterance in rest).split()
    captions = [" ".join(corrupted(u.text().split(), 0.2, spoken, random)[0]) for u in rest]
    for name, texts in (("captions", captions), ("no text", [""] * len(rest))):
        shutil.rmtree(folder := run.folder / "harvest", ignore_errors=True)
        loose, kept, model = (
            linked(folder / "loose", rest, texts),
            folder / "kept",
            folder / "model",
        )
        cost = run.senone(
            "harvest", seed, loose, "-o", kept, "--lm", run.source / "lm-without-train.arpa"
        )
        hours = sum(path.stat().st_size for path in kept.glob("*/*.wav")) / 32000 / 3600
        # A stretch of a word or two may be too short to train on.
        linked(kept, first, [utterance.text() for utterance in first])
        timed(
            [SENONE, "train", kept, run.lexicon, "-o", model],
            run.folder / "senone.log",
            allowed=(0, 1),
        )
        errors = run.decode(model, *QUICK)[1]
        share = (wer(before) - wer(errors)) / (wer(before) - wer(after))
        show_accuracy(
            f"{name}, {hours:.1f} h kept in {cost.wall:.0f} s, {share:.0%} recovered",
            before,
            errors,
        )


if __name__ == "__main__":
    run_parts(arguments(__doc__).parse_args(), long_recordings, harvesting)
