"""What several test files use."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.special import logsumexp

import senone
from senone.arrays import offsets_of
from senone.emissions import DiagonalGmms
from senone.formats.kaldi.tables import Table
from senone.search.scoring import WordErrors, word_errors

DEMO = Path(senone.__file__).parent / "demo_data"


def unavailable(reason):
    """Users may lack the peers and the corpora; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def spoken(name="agent-alreadyon"):
    """One of the demo's utterances: samples, rate and text."""
    path = next(DEMO.glob(f"*/allison/{name}.opus"))
    return *soundfile.read(path, dtype="float32"), path.with_suffix(".lab").read_text().strip()


def small_corpus(folder, count=4):
    """Copies held-back utterances to folder/allison, and returns their ids."""
    (folder / "allison").mkdir(parents=True)
    chosen = sorted((DEMO / "test/allison").glob("*.opus"))[:count]
    for audio in chosen:
        shutil.copy(audio, folder / "allison")
        shutil.copy(audio.with_suffix(".lab"), folder / "allison")
    return [f"allison/{audio.stem}" for audio in chosen]


def read_status(path):
    with open(path, newline="") as table:
        return {row["id"]: row for row in csv.DictReader(table, delimiter="\t")}


def random_gmms(rng, sizes, dim, offset=0.0):
    weights = np.concatenate([rng.dirichlet(np.full(size, 3.0)) for size in sizes])
    shape = (len(weights), dim)
    means, variances = offset + rng.normal(size=shape), rng.uniform(0.5, 2, shape)
    return DiagonalGmms(offsets_of(sizes), weights, means, variances)


def gaussian_scores(gmms, frames):
    """(frames, gaussians): log(weight * density)."""
    squares = (frames[:, None].astype(float) - gmms.means) ** 2 / gmms.variances
    return np.log(gmms.weights) - 0.5 * (squares + np.log(2 * np.pi * gmms.variances)).sum(2)


def state_scores(gmms, frames):
    parts = np.split(gaussian_scores(gmms, frames), gmms.offsets[1:-1], axis=1)
    return np.stack([logsumexp(part, axis=1) for part in parts], 1)


def corruptions(data, rng, count=150):
    """The bytes cut short, or with a few changed, some of them to the extremes of a size."""
    for _ in range(count):
        # Headers lie near the start, so look there most.
        at = int(len(data) * rng.random() ** 3)
        patch = [None, rng.bytes(1), b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0"]
        chosen = patch[rng.integers(len(patch))]
        yield data[:at] if chosen is None else data[:at] + chosen + data[at + len(chosen) :]


CMVN = "apply-cmvn --utt2spk=ark:exp/data/utt2spk ark:cmvn.ark scp:feats.scp ark:-"
DELTAS = f"'ark,s,cs:{CMVN} | add-deltas ark:- ark:- |'"
ALIGNMENTS = "'ark,s,cs:gunzip -c exp/ali.1.gz |'"


def read_table(path, kind):
    with Table(f"ark:{path}", kind) as table:
        return dict(table)


def agreement(one, other):
    """The share of the values in two tables of vectors that are equal."""
    assert one.keys() == other.keys()
    return np.concatenate([one[key] == other[key] for key in one]).mean()


def error_rate(model, language_model, folder, adapt=None):
    corpus, decoder = senone.Corpus.load(folder), senone.Decoder(model, language_model, adapt=adapt)
    heard = dict(senone.decode_corpus(decoder, corpus))
    each = (word_errors(u.text(), " ".join(word.label for word in heard[u.id])) for u in corpus)
    return sum(each, WordErrors()).rate


def auxiliary(model, old, stats):
    """EM's objective for a subspace model, per frame, from statistics gathered under `old`.

    It is a sum of parts, each with the other parameters held at `old`. The model may be in another
    basis, which is found from whichever of the vectors and the projections moved less.
    """
    pairs = [
        (model.vectors, old.vectors),
        (
            old.projections.reshape(-1, old.vectors.shape[1]),
            model.projections.reshape(-1, old.vectors.shape[1]),
        ),
    ]
    fits = [np.linalg.lstsq(a, b, rcond=None) for a, b in pairs]
    errors = [fit[1].sum() / (b**2).sum() for fit, (_, b) in zip(fits, pairs, strict=True)]
    basis = fits[0][0] if errors[0] < errors[1] else fits[1][0].T
    vectors, projections = model.vectors @ basis, model.projections @ np.linalg.inv(basis).T
    occupancy, counts = stats.occupancy, stats.occupancy.sum(0)

    scores = model.vectors @ model.weight_projections.T
    scores += np.log(np.where(stats.boosts > 0, stats.boosts, 1)) if stats.boosts.size else 0
    total = (occupancy * (scores - logsumexp(scores, axis=1, keepdims=True))).sum()
    total += stats.weight_counts @ np.log(model.substate_weights)
    total += (vectors * stats.pulls).sum() - np.einsum(
        "mi,ms,ist,mt", occupancy, vectors, old.metrics, vectors, optimize=True
    ) / 2

    def explained(matrices, cross, squares):
        return (2 * cross - matrices @ squares) @ matrices.swapaxes(1, 2)

    squares = np.einsum("mi,ms,mt->ist", occupancy, old.vectors, old.vectors, optimize=True)
    total += (old.precisions * explained(projections, stats.cross, squares)).sum() / 2
    scatter = stats.scatter - explained(old.projections, stats.cross, squares)
    total -= (
        (model.precisions * scatter).sum() + counts @ np.linalg.slogdet(model.covariances)[1]
    ) / 2
    if stats.weight_slopes.size:
        moved = explained(model.speaker_projections, stats.speaker_cross, stats.speaker_scatter)
        steps = (model.speaker_weights - old.speaker_weights)[:, None]
        boosted = explained(steps, stats.weight_slopes[:, None], stats.weight_curvatures)
        total += ((old.precisions * moved).sum() + boosted.sum()) / 2
    return total / counts.sum()
