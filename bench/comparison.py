"""One run of comparisons: its folders, our commands, and what it prints."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile

import senone
from kaldi_peer import KaldiPeer
from senone.formats.hypotheses import read_hypotheses
from senone.search.scoring import word_errors
from workspace import SENONE, Cost, timed, wav_copy

# For the curves that take dozens of decodings. Every system on a curve has the same search.
QUICK = ("--beam", 10, "--max-active", 2500)


def arguments(description: str, *peers: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds corpora/, formats/, tools/")
    parser.add_argument("--work", type=Path, required=True, help="for WAV copies and results")
    parser.add_argument("--only", nargs="+", metavar="PART", help="run only these functions")
    if "kaldi" in peers:
        parser.add_argument("--kaldi-bin", type=Path, required=True, help="Kaldi's programs")
        parser.add_argument("--recipes", type=Path, required=True, help="Kaldi's egs/wsj/s5")
    if "mfa" in peers:
        parser.add_argument("--mfa-bin", type=Path, required=True, help="the folder with mfa in it")
    return parser


def run_parts(args: argparse.Namespace, *parts: Callable[[argparse.Namespace], None]) -> None:
    for part in parts:
        if not args.only or part.__name__ in args.only:
            print(f"## {part.__name__}", flush=True)
            part(args)


class Comparison:
    def __init__(self, args: argparse.Namespace, corpus: str) -> None:
        self.args, self.name = args, corpus
        self.source = args.data.resolve() / "corpora" / corpus
        self.lexicon, self.lm = self.source / "lexicon.txt", self.source / "lm.arpa"
        self.folder = args.work.resolve() / corpus
        self.folder.mkdir(parents=True, exist_ok=True)

    def wav(self, part: str) -> Path:
        return wav_copy(self.source / part, self.folder.parent / "wav" / self.name / part)

    @cached_property
    def kaldi(self) -> KaldiPeer:
        peer = KaldiPeer(self.folder / "kaldi", self.args.recipes, self.args.kaldi_bin)
        for part in ("train", "test"):
            peer.add_data(part, self.wav(part))
        peer.add_language(self.lexicon, self.lm)
        return peer

    def senone(self, *words: object) -> Cost:
        return timed([SENONE, *words], self.folder / "senone.log")

    def minutes(self, minutes: int) -> Path:
        """A list of about that much training speech: the 15-minute list, thinned or added to."""
        listed = (self.source / "train-15-minutes.txt").read_text().split()
        seconds = {
            u.id: soundfile.info(u.audio).duration for u in senone.Corpus.load(self.wav("train"))
        }
        shuffled = np.random.default_rng(0).permutation(sorted(seconds)).tolist()
        ids = sorted(shuffled, key=set(listed).__contains__, reverse=True)
        count = np.searchsorted(np.cumsum([seconds[name] for name in ids]), 60 * minutes) + 1
        path = self.folder / f"{minutes}-minutes.txt"
        path.write_text("\n".join(listed if minutes == 15 else ids[:count]))
        return path

    def train(self, name: str, *options: object) -> tuple[Cost, Path]:
        model = self.folder / f"{name}.senone"
        return self.senone("train", self.wav("train"), self.lexicon, "-o", model, *options), model

    def decode(
        self, model: Path, *options: object, name: str = "heard.txt"
    ) -> tuple[Cost, np.ndarray]:
        """The cost, and each test utterance's errors and words."""
        heard = self.folder / name
        cost = self.senone(
            "decode", model, self.wav("test"), "--lm", self.lm, "-o", heard, *options
        )
        return cost, self.errors(read_hypotheses(heard))

    def errors(self, heard: dict[str, str]) -> np.ndarray:
        """(utterances, 2), from texts by our ids or by Kaldi's."""
        texts = {name.replace("/", "-"): text for name, text in heard.items()}
        corpus = senone.Corpus.load(self.wav("test"))
        counts = [word_errors(u.text(), texts.get(u.id.replace("/", "-"), "")) for u in corpus]
        return np.array([(count.errors, count.words) for count in counts])


def wer(errors: np.ndarray) -> float:
    return float(100 * errors[:, 0].sum() / errors[:, 1].sum())


def relative_gain(baseline: np.ndarray, system: np.ndarray) -> tuple[float, float, float]:
    """In percent, with its 95% interval from a paired bootstrap over the rows."""
    draws = np.random.default_rng(0).integers(len(system), size=(2000, len(system)))
    gains = 100 * (1 - system[draws, 0].sum(1) / baseline[draws, 0].sum(1))
    low, high = np.percentile(gains, [2.5, 97.5])
    return 100 * (1 - wer(system) / wer(baseline)), float(low), float(high)


def show_speed(work: str, peer: Cost, ours: Cost) -> None:
    ratios = f"{peer.wall / ours.wall:.1f}x wall, {peer.cpu / ours.cpu:.1f}x CPU"
    print(f"{work}: {ratios}\n  peer   {peer}\n  senone {ours}", flush=True)


def show_accuracy(work: str, baseline: np.ndarray, system: np.ndarray) -> None:
    gain = "{:.1f}% ({:.1f} to {:.1f})".format(*relative_gain(baseline, system))
    print(
        f"{work}: WER {wer(system):.2f} against {wer(baseline):.2f}, a gain of {gain}", flush=True
    )


def show_row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
