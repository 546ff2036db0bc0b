"""The report's figures, as SVG."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from senone.emissions import SubspaceGmm
from senone.model import Model, TrainingRecord, TyingRecord
from senone.phonology.articulation import is_vowel
from senone.phonology.polyphones import WIDEST
from senone.report.wording import Wording

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "senone",
    # A phone may be called $.
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Plot(NamedTuple):
    title: str
    caption: str
    svg: str


def plots(model: Model, wording: Wording) -> Iterator[Plot]:
    record = model.training
    if record and record.tying:
        yield _plot(
            "Gain against leaves",
            "Log-likelihood gained over monophones by single Gaussians or histograms, on the "
            "training speech and, cross-validated, on speech that was held out.",
            _gains,
            record.tying,
            3 if model.tying == "triphones" else 1,
        )
    if record:
        yield _plot(
            "State occupancy", "Frames of training speech in each state.", _occupancy, record
        )
        yield _plot(
            "Polyphone types against context width",
            "Distinct runs of phones in the training speech, across words.",
            _polyphones,
            model,
            record,
        )
        yield _plot(
            "Training curves",
            "Log-likelihood before each pass. Stages differ in their features and their speech, so "
            "only points on one line compare.",
            _curves,
            record,
        )
    if isinstance(model.emissions, SubspaceGmm):
        yield _plot(
            "Vowel state vectors",
            "Each vowel's middle states, on the two axes along which those differ most, in "
            "standard deviations.",
            _vowels,
            model,
            wording,
        )


def _plot(title: str, caption: str, draw: Callable[..., None], *data: object) -> Plot:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, text = Figure((5.4, 3.4), layout="tight"), io.StringIO()
        draw(figure.subplots(), *data)
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return Plot(title, caption, text.getvalue()[text.getvalue().index("<svg") :])


def _gains(axes: Any, record: TyingRecord, step: int) -> None:
    curves = {"training": np.append(0, np.cumsum(record.gains)), "cross-validated": record.held_out}
    for label, gains in curves.items():
        if len(gains):
            axes.plot(record.roots + step * np.arange(len(gains)), gains, label=label)
    if len(record.held_out):
        best = int(record.held_out.argmax())
        axes.plot(record.roots + step * best, record.held_out[best], "o", color="C1")
    axes.set(xlabel="leaves", ylabel="nats a frame")
    axes.legend(loc="lower right")


def _occupancy(axes: Any, record: TrainingRecord) -> None:
    frames = np.maximum(record.occupancy, 1)
    counts, edges = np.histogram(np.log10(frames), 40)
    axes.stairs(counts, edges, fill=True)
    powers = range(int(edges[0]), int(edges[-1]) + 2)
    axes.set_xticks(powers, [f"{10**power:,}" if power >= 0 else "" for power in powers])
    axes.set(xlabel="frames", ylabel="states")


def _polyphones(axes: Any, model: Model, record: TrainingRecord) -> None:
    widths = range(1, WIDEST + 1)
    codes = np.array(model.phones.symbol_languages or [""] * len(model.phones.symbols))
    for code in model.phones.languages or [""]:
        own = record.polyphones.centred_on(codes == code)
        axes.plot(widths, [len(own.narrowed(width).rows) for width in widths], "o-", label=code)
    axes.set(xlabel="context width", ylabel="types", xticks=widths)
    if model.phones.languages:
        axes.legend()


def _curves(axes: Any, record: TrainingRecord) -> None:
    for stage, own in groupby(enumerate(record.curve, 1), lambda pair: pair[1].stage):
        numbers, passes = zip(*own, strict=True)
        axes.plot(numbers, [each.log_likelihood for each in passes], ".-", label=stage)
    axes.set(xlabel="pass", ylabel="nats a frame")
    if record.curve:
        axes.legend()


def _vowels(axes: Any, model: Model, wording: Wording) -> None:
    assert isinstance(model.emissions, SubspaceGmm)
    window, sounds, states = model.window, model.phones.ipa(), {}
    # If the phones' names do not tell which are vowels, all of them are shown.
    vowels = [p for p, sound in enumerate(sounds) if sound and is_vowel(sound)] or range(
        2, len(sounds)
    )
    for number in dict.fromkeys(model.phones.numbers[list(vowels), 0].tolist()):
        walk = model.state_map.reachable({window.centre: number, window.width: 1})
        states[wording.values[0][number]] = [~at for at in walk if at < 0]
    vectors = model.emissions.state_vectors()
    shown = vectors[np.concatenate(list(states.values()))]
    points = (vectors - shown.mean(0)) @ np.linalg.eigh(np.cov(shown.T, bias=True))[1][:, :-3:-1]
    colours = matplotlib.colormaps["tab20"]
    for number, (name, own) in enumerate(states.items()):
        axes.scatter(*points[own].T, 7, color=colours(number % 20), alpha=0.7, linewidths=0)
        axes.text(*points[own].mean(0), name, ha="center", va="center", weight="bold")
    axes.set(xlabel="first axis", ylabel="second axis")
