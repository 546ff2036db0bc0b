"""The steps of EM. Each raises its part of the auxiliary function or leaves it alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from senone.arrays import Floats, float32, owners, pack_triangles, sum_by, unpack_triangles
from senone.emissions.background import pieces
from senone.emissions.full import floored, whitenings
from senone.emissions.subspace.model import SubspaceGmm, outer_rows, softmax
from senone.emissions.subspace.statistics import SubspaceStats
from senone.errors import require
from senone.parallel import each, stream

_BLOCK = 512  # substates at a time
HALVINGS = 10
_LEAST_FOR_SPEAKER_WEIGHTS = 200.0


def solve(curvatures: Floats, slopes: Floats, condition: float = 1e5) -> Floats:
    """The steps (..., n, k) that maximise slope' step - step' curvature step / 2.

    Scaled to a unit diagonal, each curvature gets a ridge of 1 / `condition`. So a direction that
    the data does not determine stays as it is, and the objective still rises.
    """
    diagonals = np.diagonal(curvatures, 0, -2, -1)
    ridges = np.maximum(diagonals / condition, 1e-12 * diagonals.max(-1, keepdims=True) + 1e-30)
    ridged = curvatures.astype(float)
    np.einsum("...ii->...i", ridged)[:] += ridges
    return np.asarray(np.linalg.solve(ridged, slopes), float)


@dataclass(frozen=True)
class Update:
    """`flags` name what to update, as Kaldi's do: v vectors, M projections, w weight projections,
    S covariances, c substate weights, N speaker projections, u speaker weights.

    `covariance_floor` is a share of the average covariance, and a Gaussian with under
    `diagonal_below` frames a dimension gets a diagonal one. Each substate weight has
    `weight_prior` frames added. `covariance_prior` frames of the average are added to each
    covariance's, and `vector_prior` frames hold each vector to its row of `anchors`, or else to the
    mean of them all.

    A linear map of all the vectors is also a change of the projections, so updating both makes it
    twice. `apportion` leaves it to the projections.
    """

    flags: str = "vMwSc"
    weight_prior: float = 2.0
    covariance_floor: float = 0.025
    diagonal_below: float = 2.0
    condition: float = 1e5
    weight_passes: int = 3
    most_speaker_weight_gain: float = 0.25
    renormalise: bool = True
    covariance_prior: float = 0.0
    vector_prior: float = 0.0
    apportion: bool = False
    anchors: Floats | None = None

    def __call__(
        self, model: SubspaceGmm, stats: SubspaceStats, jobs: int | None = None
    ) -> SubspaceGmm:
        needs = {
            "M": stats.cross,
            "S": stats.scatter,
            "N": stats.speaker_cross,
            "u": stats.weight_slopes,
            "v": stats.pulls,
        }
        lacking = [flag for flag, array in needs.items() if flag in self.flags and not array.size]
        require(not lacking, f"there are no statistics to update {' or '.join(lacking)} from")
        fitting = stats.occupancy.shape == (len(model.vectors), len(model.projections))
        require(
            fitting and stats.weight_counts.shape == model.substate_weights.shape,
            "the statistics are of another model",
        )
        counts, changes = stats.occupancy.sum(0), dict[str, Floats]()
        if not counts.any():
            return model
        if "v" in self.flags:
            changes["vectors"] = self._vectors(model, stats, jobs)
            if "M" in self.flags and self.apportion:
                changes["vectors"] = _without_linear_part(changes["vectors"], model.vectors, stats)
        if "w" in self.flags:
            changes["weight_projections"] = self._weights(
                model, stats, changes.get("vectors", model.vectors), jobs
            )
        if {"M", "S"} & set(self.flags):
            parts = stream(
                lambda p: stats.occupancy[p].T @ outer_rows(model.vectors[p]),
                pieces(len(model.vectors), _BLOCK),
                jobs,
            )
            squares = unpack_triangles(sum(parts, next(parts)))
        if "M" in self.flags:
            changes["projections"] = self._regress(
                model.projections, stats.cross, squares, counts >= model.dim
            )
        if "S" in self.flags:
            changes["covariances"] = self._covariances(model, stats, squares, counts)
        if "c" in self.flags:
            shares, state = (
                stats.weight_counts + self.weight_prior + 1e-20,
                owners(model.weight_offsets),
            )
            changes["substate_weights"] = shares / sum_by(state, shares, model.states)[state]
        if "N" in self.flags:
            changes["speaker_projections"] = self._regress(
                model.speaker_projections,
                stats.speaker_cross,
                stats.speaker_scatter,
                counts >= 2 * model.speaker_size,
            )
        if "u" in self.flags:
            changes["speaker_weights"] = model.speaker_weights + self._speaker_weight_steps(
                stats, counts
            )
        updated = replace(model, **changes)  # type: ignore[arg-type]
        return (
            _renormalised(updated, np.tensordot(counts, model.metrics, 1))
            if self.renormalise
            else updated
        )

    def _vectors(self, model: SubspaceGmm, stats: SubspaceStats, jobs: int | None) -> Floats:
        directions, metrics = model.weight_projections, pack_triangles(model.metrics)
        spreads = float32(outer_rows(directions))
        prior = self.vector_prior * model.average_metric
        centre = stats.occupancy.sum(1) @ model.vectors / stats.occupancy.sum()
        held = (
            np.tile(centre, (len(model.vectors), 1)) if self.anchors is None else self.anchors
        ) @ prior

        def block(piece: slice) -> Floats:
            vectors, occupancy = model.vectors[piece], stats.occupancy[piece]
            pulls, offsets = stats.pulls[piece] + held[piece], _log_boosts(stats, piece)
            curvatures = unpack_triangles(occupancy @ metrics) + prior

            def objective(points: Floats) -> tuple[Floats, Floats, Floats]:
                weights = softmax(points @ directions.T + offsets)
                pushes = (curvatures @ points[..., None])[..., 0]
                fit = (occupancy * np.log(weights)).sum(1) + (points * (pulls - pushes / 2)).sum(1)
                return fit, weights, pulls - pushes

            before, weights, slopes = objective(vectors)
            expected = occupancy.sum(1, keepdims=True) * weights
            # The larger of the two counts bounds the weights' curvature on both sides of the
            # optimum.
            bounds = curvatures + unpack_triangles(
                float32(np.maximum(occupancy, expected)) @ spreads
            )
            slopes += (occupancy - expected) @ directions
            steps = solve(bounds, slopes[..., None], self.condition)[..., 0]
            for halving in range(HALVINGS):
                if not (worse := objective(vectors + steps)[0] < before - 1e-9 * abs(before)).any():
                    break
                steps[worse] *= 0.5 if halving < HALVINGS - 1 else 0
            return np.asarray(vectors + steps)

        return np.vstack(each(block, pieces(len(model.vectors), _BLOCK), jobs))

    def _weights(
        self, model: SubspaceGmm, stats: SubspaceStats, vectors: Floats, jobs: int | None
    ) -> Floats:
        blocks = pieces(len(vectors), _BLOCK)
        offsets, squares = zip(
            *each(lambda p: (_log_boosts(stats, p), float32(outer_rows(vectors[p]))), blocks, jobs),
            strict=True,
        )

        def measure(directions: Floats, with_steps: bool) -> tuple[float, Floats]:
            """The objective and, on request, each Gaussian's slope beside its packed curvature."""

            def block(number: int) -> tuple[float, Floats]:
                own, occupancy = vectors[blocks[number]], stats.occupancy[blocks[number]]
                weights = softmax(own @ directions.T + offsets[number])
                fit = float((occupancy * np.log(weights)).sum())
                if not with_steps:
                    return fit, np.zeros(0)
                weights *= occupancy.sum(1, keepdims=True)
                return fit, np.hstack(
                    [
                        (occupancy - weights).T @ own,
                        float32(np.maximum(occupancy, weights)).T @ squares[number],
                    ]
                )

            total, table = 0.0, np.zeros(())
            for fit, part in stream(block, range(len(blocks)), jobs):
                total, table = total + fit, table + part
            return total, table

        directions, size = model.weight_projections, vectors.shape[1]
        best, table = measure(directions, True)
        for passes_left in reversed(range(self.weight_passes)):
            steps = solve(unpack_triangles(table[:, size:]), table[:, :size, None], self.condition)[
                ..., 0
            ]
            for halving in range(HALVINGS):
                fit, table = measure(trial := directions + steps / 2**halving, passes_left > 0)
                if fit >= best:
                    break
            else:
                break
            directions, best = trial, fit
        return directions

    def _regress(
        self, matrices: Floats, cross: Floats, squares: Floats, enough: np.ndarray
    ) -> Floats:
        steps = solve(squares, (cross - matrices @ squares).swapaxes(1, 2), self.condition)
        return np.asarray(matrices + steps.swapaxes(1, 2) * enough[:, None, None])

    def _covariances(
        self, model: SubspaceGmm, stats: SubspaceStats, squares: Floats, counts: Floats
    ) -> Floats:
        explained = (model.projections @ squares / 2 - stats.cross) @ model.projections.swapaxes(
            1, 2
        )
        scatter = stats.scatter + explained + explained.swapaxes(1, 2)
        average = floored(scatter.sum(0) / counts.sum(), 1e-6, self.condition)
        shares = np.maximum(counts + self.covariance_prior, 1e-20)[:, None, None]
        covariances = (scatter + self.covariance_prior * average) / shares
        covariances[counts + self.covariance_prior < self.diagonal_below * model.dim] *= np.eye(
            model.dim
        )
        covariances[counts <= 1e-10] = model.covariances[counts <= 1e-10]
        whitening = whitenings(self.covariance_floor * average)
        root = np.linalg.inv(whitening)
        return np.asarray(root @ floored(whitening @ covariances @ whitening.T, 1) @ root.T)

    def _speaker_weight_steps(self, stats: SubspaceStats, counts: Floats) -> Floats:
        steps = solve(stats.weight_curvatures, stats.weight_slopes[..., None], self.condition)[
            ..., 0
        ]
        # The quadratic holds only nearby, so a step that promises much is cut short.
        gains = (steps * stats.weight_slopes).sum(1) / 2 / np.maximum(counts, 1)
        scales = self.most_speaker_weight_gain / np.maximum(gains, self.most_speaker_weight_gain)
        return np.asarray(steps * (scales * (counts >= _LEAST_FOR_SPEAKER_WEIGHTS))[:, None])


def _without_linear_part(new: Floats, old: Floats, stats: SubspaceStats) -> Floats:
    weighted = old.T * stats.occupancy.sum(1)
    return new - old @ solve(weighted @ old, weighted @ (new - old))


def _log_boosts(stats: SubspaceStats, piece: slice) -> Floats:
    """With speakers' weights, a bound on the objective has these beside the usual scores."""
    if not stats.boosts.size:
        return np.zeros(())
    return np.log(np.where(stats.boosts[piece] > 0, stats.boosts[piece], 1))


def _renormalised(model: SubspaceGmm, metric: Floats) -> SubspaceGmm:
    """The same model, in a basis where the vectors are white and the first axes matter most."""
    spreads, axes = np.linalg.eigh(model.vectors.T @ model.vectors / len(model.vectors))
    if spreads[0] < 1e-8 * spreads[-1]:
        return model
    root = axes * np.sqrt(spreads)
    basis = root @ np.linalg.eigh(root.T @ metric @ root)[1][:, ::-1]
    return replace(
        model,
        vectors=model.vectors @ np.linalg.inv(basis).T,
        projections=model.projections @ basis,
        weight_projections=model.weight_projections @ basis,
    )
