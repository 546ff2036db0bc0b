"""Tables of features. Kaldi's stock pipelines run in this process, and any other in the shell."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from senone.arrays import Floats, Frames
from senone.compat.kaldi.front_ends import CMVN_OPTIONS, CONTEXT_OPTIONS, context_projection
from senone.compat.kaldi.options import parse_options
from senone.compat.kaldi.programs.running import Context
from senone.errors import InputError, require
from senone.features import Projection, splice
from senone.formats.kaldi.tables import is_specifier
from senone.formats.kaldi.values import FRAMES, MATRICES, WORDS

# Nothing that the shell would expand, quote or redirect.
_PLAIN_PIPELINE = re.compile(r"ark(?:,\w+)*:([\w\s.,:=/+@%|-]+)\|\s*")
_OPTIONS: dict[str, dict[str, object]] = {
    "apply-cmvn": {**CMVN_OPTIONS, "utt2spk": ""},
    "transform-feats": {"utt2spk": ""},
    **{name: dict(options) for name, options in CONTEXT_OPTIONS.items()},
}
_Stage = tuple[str, list[str], list[str]]  # a program, its options and its arguments


def _stock_stages(specifier: str) -> list[_Stage] | None:
    if not (match := _PLAIN_PIPELINE.fullmatch(specifier)):
        return None
    stages: list[_Stage] = []
    for name, *words in (part.split() or [""] for part in match[1].split("|")):
        flags = [word for word in words if word.startswith("--")]
        arguments = words[len(flags) :]
        try:
            parse_options(flags, _OPTIONS[name])
        except (KeyError, InputError):
            return None
        if len(arguments) != (2 if name in CONTEXT_OPTIONS else 3) or arguments[-1] != "ark:-":
            return None
        if (arguments[-2] == "ark:-") != bool(stages) or (stages and name == "apply-cmvn"):
            return None
        stages.append((name, flags, arguments))
    return stages


class Features:
    """Read in order or by key. Consecutive linear stages are applied as one matrix."""

    def __init__(self, context: Context, specifier: str) -> None:
        self._context, self._stages = context, _stock_stages(specifier) or []
        self._table = context.table(self._stages[0][2][-2] if self._stages else specifier, FRAMES)
        self._lookups = [self._matrices(*stage) for stage in self._stages]
        self._plan = lru_cache(maxsize=64)(self._make_plan)

    def _matrices(
        self, name: str, flags: list[str], arguments: list[str]
    ) -> tuple[Callable[[str], str | None], Callable[[str], np.ndarray | None]]:
        """How a stage finds an utterance's owner, and then the owner's matrix."""
        if name in CONTEXT_OPTIONS:
            return lambda key: "", lambda owner: np.eye(1)
        if not is_specifier(arguments[0]):
            matrix = self._context.read(arguments[0], MATRICES.read)
            return lambda key: "", lambda owner: matrix
        speakers = parse_options(flags, _OPTIONS[name])["utt2spk"]
        table = self._context.table(arguments[0], MATRICES)
        return self._context.table(speakers, WORDS).get if speakers else str, table.get

    def _make_plan(self, dim: int, *owners: str | None) -> tuple[Floats, list[Projection]] | None:
        mean, steps = np.zeros(dim), list[Projection]()
        for (name, flags, _), (_, find), owner in zip(
            self._stages, self._lookups, owners, strict=True
        ):
            if owner is None or (matrix := find(owner)) is None:
                return None
            width = steps[-1].outputs if steps else dim
            if name in CONTEXT_OPTIONS:
                steps.append(context_projection(name, flags, width))
            elif name == "transform-feats":
                steps.append(
                    (steps.pop() if steps else splice(dim, 0, 0)).then(matrix.astype(float))
                )
            else:
                mean, scales = _normalisation(matrix, dim, flags)
                steps += [] if scales is None else [splice(dim, 0, 0).then(np.diag(scales))]
        return mean, steps or [splice(dim, 0, 0)]

    def _process(self, key: str, frames: Frames | None) -> Frames | None:
        if frames is None or not self._stages or not frames.size:
            return frames
        if not (plan := self._plan(frames.shape[1], *(owner(key) for owner, _ in self._lookups))):
            self._context.warn(f"No normalization statistics or transform available for {key}")
            return None
        mean, (first, *others) = plan
        frames = first(frames, mean)
        for step in others:
            frames = step(frames)
        return frames

    def __iter__(self) -> Iterator[tuple[str, Frames]]:
        for key, raw in self._table:
            if (frames := self._process(key, raw)) is not None:
                yield key, frames

    def get(self, key: str) -> Frames | None:
        return self._process(key, self._table.get(key))


def _normalisation(stats: np.ndarray, dim: int, flags: list[str]) -> tuple[Floats, Floats | None]:
    """The mean and the scales, from sums and sums of squares with the count in a last column."""
    options = parse_options(flags, _OPTIONS["apply-cmvn"])
    fitting = stats.shape[1] == dim + 1 and len(stats) > options["norm_vars"] and stats[0, dim] >= 1
    require(fitting, f"the normalisation statistics are empty, or not of dimension {dim}")
    require(
        options["norm_means"] >= options["norm_vars"],
        "variances cannot be normalised without means",
    )
    mean = stats[0, :dim] / stats[0, dim] * options["norm_means"]
    if not options["norm_vars"]:
        return mean, None
    return mean, np.maximum(stats[1, :dim] / stats[0, dim] - mean**2, 1e-20) ** -0.5
