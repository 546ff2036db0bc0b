"""The cepstra of a few hundred utterances, made together and kept in one file of the cache."""

from __future__ import annotations

import json
import mmap
import os
import threading
import zlib
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import xxhash

from senone._kernels import isa
from senone.arrays import Floats, Frames
from senone.corpus import Utterance
from senone.errors import InputError
from senone.features import FrontEnd
from senone.features.store import STORE, cache_folder
from senone.formats.files import replacing
from senone.parallel import each, stream
from senone.recipes.failures import Failure, attempt, tolerant
from senone.version import VERSION

_USUAL_SIZE = 256

# A batch that reaches a worker again, inside a shard, finds the cepstra that it made there.
_HERE: WeakValueDictionary[bytes, Batch] = WeakValueDictionary()


class Measured(NamedTuple):
    """An utterance's frames, its seconds, its `FrontEnd.total`, and a digest of its cepstra."""

    length: int
    duration: float
    total: Floats
    digest: int


def batches_of(utterances: Sequence[Utterance], front_end: FrontEnd) -> list[Batch]:
    """The ids decide where batches end, so that adding a file leaves the other batches cached."""
    batches, first = [], 0
    for last, utterance in enumerate(utterances, 1):
        chosen = zlib.crc32(os.fsencode(utterance.id)) % _USUAL_SIZE == 0
        if chosen or last - first == 2 * _USUAL_SIZE or last == len(utterances):
            batches.append(Batch(utterances[first:last], front_end, os.urandom(12)))
            first = last
    return batches


def _arrived(utterances: Sequence[Utterance], front_end: FrontEnd, name: bytes) -> Batch:
    return _HERE.setdefault(name, Batch(utterances, front_end, name))


class Batch:
    def __init__(self, utterances: Sequence[Utterance], front_end: FrontEnd, name: bytes) -> None:
        self.utterances, self._front_end, self._name = utterances, front_end, name
        self._cepstra: list[Frames | Failure] = []
        self._results: list[Measured | Failure] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (self.utterances, self._front_end, self._name)

    def cepstra(self, number: int) -> Frames:
        self.load(1)
        if isinstance(cepstra := self._cepstra[number], Failure):
            raise InputError(
                f"{self.utterances[number].id} can no longer be read: {cepstra.reason}"
            )
        return cepstra

    def load(self, jobs: int) -> list[Measured | Failure]:
        with self._lock:
            if not self._results:
                path = self._cache_file(jobs)
                if not (path and self._open(path, jobs)):
                    self._make(path, jobs)
        return self._results

    def _cache_file(self, jobs: int) -> Path | None:
        """It is named for all that the cepstra depend on. A command's output cannot be foreseen."""
        if not (folder := cache_folder("features")) or any(u.command for u in self.utterances):
            return None
        paths = list(dict.fromkeys(utterance.audio for utterance in self.utterances))
        digests = dict(zip(paths, each(_digest, paths, jobs), strict=True))
        sounds = [(digests[u.audio], u.span, u.channel) for u in self.utterances]
        settings = VERSION, isa.current(), self._front_end.mfcc
        return folder / xxhash.xxh3_128_hexdigest(repr((settings, sounds)).encode())

    def _compute(self, utterance: Utterance) -> tuple[Frames, Measured]:
        with utterance.opened() as audio:
            cepstra = self._front_end.mfcc.of_blocks(audio.blocks(), audio.rate)
            return cepstra, self._measure(cepstra, audio.samples_read / audio.rate)

    def _measure(self, cepstra: Frames, duration: float) -> Measured:
        digest = xxhash.xxh3_64_intdigest(cepstra.data)
        return Measured(len(cepstra), duration, self._front_end.total(cepstra), digest)

    def _make(self, path: Path | None, jobs: int) -> None:
        """The file has all the cepstra, then JSON with a row for each utterance, then its size."""
        kept, results = list[Frames | Failure](), list[Measured | Failure]()
        with replacing(path) if path else nullcontext() as file:
            for result in stream(tolerant(self._compute), self.utterances, jobs):
                results.append(result if isinstance(result, Failure) else result[1])
                if not file:
                    kept.append(result if isinstance(result, Failure) else STORE.keep(result[0]))
                elif not isinstance(result, Failure):
                    file.write(result[0].data)
            if file:
                rows = [
                    isinstance(r, Measured) and (r.length, r.duration, r.digest) for r in results
                ]
                index = json.dumps(rows).encode()
                file.write(index + len(index).to_bytes(8, "little"))
        if path:
            mapped = self._mapped(path)[1]
            kept = [
                r if isinstance(r, Failure) else own for r, own in zip(results, mapped, strict=True)
            ]
        self._cepstra, self._results = kept, results

    def _mapped(self, path: Path) -> tuple[list[Any], list[Frames]]:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        rows = json.loads(data[-8 - int.from_bytes(data[-8:], "little") : -8])
        ends, width = (
            np.cumsum([row[0] if row else 0 for row in rows]),
            self._front_end.mfcc.cepstra,
        )
        frames = np.frombuffer(data, np.float32, ends[-1] * width).reshape(-1, width)
        return rows, np.split(frames, ends[:-1])

    def _open(self, path: Path, jobs: int) -> bool:
        """Whether the file is there and whole. What failed is tried again, for its reason."""
        with suppress(OSError, ValueError, TypeError, LookupError):
            rows, cepstra = self._mapped(path)

            def check(number: int) -> Measured | Failure:
                if not (row := rows[number]):
                    again = attempt(self._compute, self.utterances[number])
                    return again if isinstance(again, Failure) else again[1]
                return self._measure(cepstra[number], float(row[1]))

            results = each(check, range(len(self.utterances)), jobs)
            if [isinstance(r, Measured) and r.digest for r in results] == [
                r and r[2] for r in rows
            ]:
                self._cepstra = [
                    r if isinstance(r, Failure) else own
                    for r, own in zip(results, cepstra, strict=True)
                ]
                self._results = results
        return bool(self._results)


def _digest(path: Path) -> str | None:
    digest = xxhash.xxh3_128()
    try:
        with path.open("rb", buffering=0) as file:
            while block := file.read(1 << 20):
                digest.update(block)
    except OSError:
        return None
    return digest.hexdigest()
