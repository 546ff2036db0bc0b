"""Utterances and their labels, gathered until the frames of each state fill the vector lanes."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from senone.arrays import Frames, Ints
from senone.compat.kaldi.programs.features import Features
from senone.compat.kaldi.programs.running import Context
from senone.emissions import Posteriors
from senone.errors import require
from senone.formats.kaldi.tables import Kind
from senone.formats.kaldi.transitions import TransitionModel
from senone.formats.kaldi.values import Posterior

Value = TypeVar("Value", bound=Sized)

_BATCH_FRAMES = 1 << 17


class Batch(NamedTuple, Generic[Value]):
    """`frames` is overwritten by the next batch."""

    keys: list[str]
    frames: Frames
    labels: list[Value]


class Batches(Generic[Value]):
    """Counts the utterances that were used, that had no labels, and that had the wrong number."""

    def __init__(
        self, context: Context, features: str, labels: str, kind: Kind[Value], dim: int = 0
    ) -> None:
        self._context, self._dim = context, dim
        self._features, self._labels = Features(context, features), context.table(labels, kind)
        self.done = self.missing = self.mismatched = 0

    def _labelled(self) -> Iterator[tuple[str, Frames, Value]]:
        for key, frames in self._features:
            if (labels := self._labels.get(key)) is None:
                self._context.warn(f"No alignment for utterance {key}")
                self.missing += 1
            elif (count := len(labels.counts if isinstance(labels, Posterior) else labels)) != len(
                frames
            ):
                self._context.warn(f"Alignments has wrong size {count} vs. {len(frames)} for {key}")
                self.mismatched += 1
            elif count:
                self._dim = self._dim or frames.shape[1]
                require(
                    frames.shape[1] == self._dim,
                    f"{key} has dimension {frames.shape[1]}, not {self._dim}",
                )
                self.done += 1
                yield key, frames, labels

    def __iter__(self) -> Iterator[Batch[Value]]:
        room, used = np.empty((0, 0), np.float32), 0
        keys, labels = list[str](), list[Value]()
        for key, frames, own in self._labelled():
            if used + len(frames) > len(room):
                if used:
                    yield Batch(keys, room[:used], labels)
                used, keys, labels = 0, [], []
                if len(frames) > len(room):
                    room = np.empty((max(_BATCH_FRAMES, len(frames)), self._dim), np.float32)
            room[used : used + len(frames)] = frames
            used += len(frames)
            keys.append(key)
            labels.append(own)
        if used:
            yield Batch(keys, room[:used], labels)
        self._context.close()


def checked(numbers: Ints, model: TransitionModel) -> Ints:
    require(
        not len(numbers) or 0 < numbers.min() <= numbers.max() < len(model.transitions),
        "a transition-id is out of range: the alignments were made with another tree or model",
    )
    return numbers


def runs(values: Ints, also: Ints | None = None) -> tuple[Ints, Ints]:
    """The starts and lengths of the runs of equal values, which are also cut at these places."""
    is_start = np.append(True, values[1:] != values[:-1])
    if also is not None:
        is_start[also] = True
    starts = np.flatnonzero(is_start)
    return starts, np.diff(starts, append=len(values))


def joined(posteriors: list[Posterior]) -> Posterior:
    return Posterior(*map(np.concatenate, zip(*posteriors, strict=True)))


def pdf_posteriors(posterior: Posterior, model: TransitionModel, size: int) -> Posteriors:
    pdfs = model.transitions["pdf"][checked(posterior.labels, model)]
    frames = np.arange(len(posterior.counts)).repeat(posterior.counts)
    return Posteriors(size, pdfs, frames, posterior.weights)
