"""A first model for cutting long recordings, so that those can be trained on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone._kernels.search import beam_search
from senone.arrays import Floats, Frames, Ints, int32, sum_by
from senone.emissions import DiagonalGmms, Posteriors
from senone.hmm import Graph
from senone.model import Model
from senone.parallel import each
from senone.phonology.phones import POSITIONS
from senone.progress import SILENT, Progress
from senone.recipes.flat_start import first_phones, pauses, unit_states
from senone.recipes.speech import Speech, cut_long
from senone.recipes.stages import Plan, run_stages
from senone.recipes.training_set import TrainingSet, usable
from senone.recipes.workers import Workers
from senone.search.paths import Paths
from senone.search.recording import Recording
from senone.search.turns import quiet_places
from senone.search.two_pass import LONG
from senone.search.viterbi import viterbi

# In frames: short utterances that are enough to start from, and the most that the start uses.
_ENOUGH, _MOST = 30_000, 200_000
# How much of the openings each pass aligns, in frames, and the classes of phone that it tells apart.
_PASSES = (*[(3000, "broad")] * 3, *[(6000, "phones")] * 4, *[(9000, "states")] * 3, *[(18_000, "states")] * 2, (45_000, "states"), (45_000, "states"))
_MOST_OPENINGS = 8
# These models are vague, so their scores count for more than usual, and many paths must stay open.
_BEAM, _ACOUSTIC_SCALE = 40.0, 0.3


def seed_model(speech: Speech, blank: Model, jobs: int, progress: Progress) -> Model:
    """Triphones from the short utterances or, with too few, from the long ones' openings too."""
    short = [r for r in speech.recordings if r.duration <= LONG]
    known = replace(speech, recordings=short, failures={}, means=dict(speech.means))
    workers = Workers(jobs)
    for _ in progress.track("A first model, for the long recordings", [0], 1):
        if sum(recording.length for recording in short) < _ENOUGH:
            long = [r for r in speech.recordings if r.duration > LONG]
            for part in _opening_parts(long[:: len(long) // _MOST_OPENINGS + 1], blank, jobs):
                known.recordings.append(part)
                known.means[part.speaker] = blank.front_end.mean([part.cepstra])
        data = TrainingSet(usable(known, blank, len(blank.words.words), SILENT), workers).subset(_MOST)
        model = run_stages(Plan("tri"), "auto", data, blank, known.means, SILENT)
    return model


def _opening_parts(recordings: list[Recording], blank: Model, jobs: int) -> list[Recording]:
    """Utterances cut from the first minutes of each recording.

    Sharing out an hour evenly would put every word in the wrong place. So the first half minute is
    aligned with no more knowledge than that vowels are loud, and each model aligns a little more.
    """
    front_end, table = blank.front_end, unit_states(blank)
    limit = max(frames for frames, _ in _PASSES)
    frames = [_normalised(r.cepstra[:limit], blank) for r in recordings]
    phones = [first_phones(replace(r, tokens=r.tokens[:20_000]), blank) for r in recordings]
    vowels = _vowels(phones, len(blank.phones.symbols))
    symbol_of = np.zeros(blank.state_map.states, int)
    symbol_of[table] = (np.arange(len(table)) // POSITIONS)[:, None]
    broad = np.where(symbol_of == 0, 0, 1 + vowels[symbol_of])
    classes = {"broad": broad, "phones": symbol_of, "states": np.arange(len(broad))}
    gmms = _by_loudness(frames, [r.cepstra[:limit, 0] for r in recordings]).take(broad)
    for length, level in _PASSES:
        paths = each(lambda n: _open_ended(recordings[n], frames[n][:length], gmms, blank), range(len(recordings)), jobs)
        joined = np.concatenate([own[: path.lengths.sum()] for own, path in zip(frames, paths, strict=True)])
        states = np.concatenate([path.states.repeat(path.lengths) for path in paths])
        gmms = _tied_gaussians(joined, states, [broad, *([symbol_of] if level != "broad" else []), *([classes["states"]] if level == "states" else [])])
    return [part for r, path in zip(recordings, paths, strict=True) for part in _parts(r, path, blank)]


def _normalised(cepstra: Frames, blank: Model) -> Frames:
    """The speakers are not known yet, so each stretch has its own mean."""
    front_end, cuts = blank.front_end, quiet_places(cepstra, 1000, 2000)
    return np.concatenate([front_end.projection(own, front_end.mean([own])) for own in np.split(cepstra, cuts[1:-1])])


def _vowels(phones: list[Ints], symbols: int) -> np.ndarray:
    """Vowels and consonants alternate, so the signs of one eigenvector of the neighbours' counts part
    them. Consonants have more neighbours of their own kind.
    """
    spoken = np.concatenate(phones) // POSITIONS
    pairs = np.bincount(spoken[:-1] * symbols + spoken[1:], None, symbols**2).reshape(symbols, -1)
    pairs = pairs + pairs.T
    scale = 1 / np.sqrt(np.maximum(pairs.sum(1), 1))
    side = np.linalg.eigh(pairs * scale * scale[:, None])[1][:, 0] > 0
    return side if pairs[side].sum() < pairs[~side].sum() else ~side


def _by_loudness(frames: list[Frames], loudness: list[Frames]) -> DiagonalGmms:
    """A Gaussian each for the pauses, the quieter speech and the louder."""
    joined, quiet = np.concatenate(frames), np.concatenate([pauses(own.astype(float)) for own in loudness])
    # Energy that lies low in the spectrum raises both of the first two cepstra.
    voice = (joined[:, :2] / (joined[:, :2].std(0) + 1e-9)) @ [1, 0.5]
    kinds = np.where(quiet, 0, 1 + (voice > np.median(voice[~quiet] if not quiet.all() else voice)))
    return _tied_gaussians(joined, kinds, [np.arange(3)])


def _tied_gaussians(frames: Frames, states: Ints, levels: list[Ints]) -> DiagonalGmms:
    """Each level is a class for each state, and its means are held to the level before.

    All share one variance, so that none can take over the frames that the others misjudge.
    """
    size, dim = len(levels[0]), frames.shape[1]
    counts, rows = Posteriors(size, states).moments(frames, 1)
    means = np.tile(rows[:, :dim].sum(0) / counts.sum(), (size, 1))
    for level in levels:
        errors = sum_by(level, rows[:, :dim] - counts[:, None] * means, size)
        means += (errors / (sum_by(level, counts, size) + 30)[:, None])[level]
    scatter = rows[:, dim:] - means * (2 * rows[:, :dim] - counts[:, None] * means)
    variances = np.tile(np.maximum(scatter.sum(0) / counts.sum(), 1e-4), (size, 1))
    return DiagonalGmms(np.arange(size + 1), np.ones(size), means, variances)


def _open_ended(recording: Recording, frames: Frames, gmms: DiagonalGmms, blank: Model) -> Paths:
    """The best path through as many of the words as these frames hold."""
    compiler = blank.compiler
    words = compiler.pronunciations.word_numbers(recording.tokens[: len(frames) // 10])
    places, whole = np.arange(len(words)), len(frames) == recording.length
    finals = np.append(np.full(len(words), np.inf if whole else 0), 0)
    chain = Graph.from_arrays(places, places + 1, words, 0 * words - 1, 0 * words, finals)
    graph, scorer = compiler.compile(chain, label_states=True), gmms.prepare(frames)
    steps = viterbi(graph, scorer, _BEAM, _ACOUSTIC_SCALE)[0]
    ends = np.array([len(frames)])
    return Paths.from_steps([steps], 0 * ends, ends, compiler.pronunciations)


def _parts(recording: Recording, path: Paths, blank: Model) -> list[Recording]:
    """Cut in the pauses, every few seconds. The end of the path is too uncertain to use."""
    bounds, is_pause = path.phone_bounds()[path.word_offsets], path.pronunciations == blank.compiler.pronunciations.silence
    before, parts, (first, word) = np.cumsum(~is_pause), [], (0, 0)
    for place in range(len(is_pause) - 1):
        length, frame = bounds[place + 1] - bounds[place], int(bounds[place : place + 2].mean() if is_pause[place] else bounds[place + 1])
        if before[place] > word and frame - first > (400 if is_pause[place] and length > 15 else 2000):
            part = recording.part(first, frame, recording.tokens[word : before[place]], blank.front_end.mfcc)
            parts.append(replace(part, speaker=f"{recording.id} {len(parts)}"))
            first, word = frame, int(before[place])
    return parts
