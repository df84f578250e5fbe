"""Histories of unequal length (Stambaugh, 1997), with gaps and early ends too.

Assets are taken from the longest history to the shortest. Each is regressed on the longer ones
over its own periods, and the fit carries the longer ones' whole history over to it.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.risk.components import leading_directions

_PERIODS_PER_REGRESSOR = 4  # fewer, and the fit is mostly chance
_MOST_REGRESSORS = 64  # past it, components do as well for far less work
_COMPONENTS, _PERIODS_PER_COMPONENT = 10, 10
# The variance that errors in the slopes may add, as a share of the residual's. Bills that were
# flat in an asset's own periods, but not before, would otherwise be extrapolated wildly.
_MOST_NOISE = 0.5
_REFRESH = 1.25  # components are found again when the longer assets have grown by this factor
_CLOSE = 0.8  # correlation that makes a longer asset worth a slope of its own
_LEAST_RESIDUAL = 0.1  # the share of a residual that is kept, whatever the regressors' gaps explain


@dataclass(frozen=True, eq=False)
class _Series:
    """Three (periods, columns) accounts of the same assets, or portfolios of them."""

    filled: Matrix  # the return where there is one, else its expected value
    whole: Matrix  # a stand-in with the right covariances, times the root of each period's weight
    unseen: Matrix  # the variance of the error in `filled`

    def take(self, columns: Indices | slice) -> "_Series":
        return _Series(self.filled[:, columns], self.whole[:, columns], self.unseen[:, columns])

    def components(self) -> "_Series":
        weights = leading_directions(self.whole, _COMPONENTS)
        return _Series(self.filled @ weights, self.whole @ weights, self.unseen @ weights**2)

    def after(self, first: "_Series") -> "_Series":
        return _Series(
            np.hstack([first.filled, self.filled]),
            np.hstack([first.whole, self.whole]),
            np.hstack([first.unseen, self.unseen]),
        )


def complete_history(
    returns: Matrix, weights: Vector | None = None, *, substitutes: bool = True
) -> Matrix:
    """A (periods, assets) table without NaN that has the moments which `returns` imply.

    Any covariance estimator can be run on it, so the result is positive semidefinite. Complete
    columns come back as they were. The others are stand-ins for estimating moments, not returns.

    With histories that end together, and enough periods to regress on every longer asset, its mean
    and covariance are the maximum-likelihood ones. With too few, the regressors are the longer
    assets' principal components and the one asset that is much alike, if there is one.
    Every column needs two different values.

    With `weights` (periods,), it is the weighted moments that are right. Without `substitutes` the
    search for a like asset is left out, and nothing is assets × assets.
    """
    weights = np.ones(len(returns)) if weights is None else weights / weights.mean()
    root = np.sqrt(weights)[:, None]
    present = ~np.isnan(returns)
    order, edges = by_pattern(present)
    present = np.asfortranarray(present[:, order])
    scores = np.asfortranarray(returns[:, order])
    mean, scale = np.nanmean(scores, axis=0), np.nanstd(scores, axis=0)
    scores -= mean
    scores /= scale
    scores[~present] = 0.0
    series = _Series(scores, np.multiply(scores, root, order="F"), np.zeros_like(scores))
    level = np.zeros(len(order))  # of each asset over all periods, taken out of `series`
    closest = _closest_longer(scores, present, edges) if substitutes else np.full(len(order), -1)
    components, covered = series.take(slice(0)), 0
    for first, end in pairwise(edges):
        rows, group = present[:, first], np.arange(first, end)
        if rows.all():
            continue
        if first <= min(rows.sum() / _PERIODS_PER_REGRESSOR - 1, _MOST_REGRESSORS):
            longer = series.take(slice(first))
            if (slopes := _slopes(longer, rows, scores[:, group])).shape[0] == first:
                level[group] = _extend(series, group, rows, longer, slopes, weights)
                continue
        if first > _REFRESH * covered:
            components, covered = series.take(slice(first)).components(), first
        common = components.take(slice(max(int(rows.sum()) // _PERIODS_PER_COMPONENT, 1)))
        for match in np.unique(closest[group]):
            members = group[closest[group] == match]
            regressors = common if match < 0 else common.after(series.take(np.array([match])))
            slopes = _slopes(regressors, rows, scores[:, members])
            regressors = regressors.take(slice(len(slopes)))
            level[members] = _extend(series, members, rows, regressors, slopes, weights)
    # The accounts are done with, so the answer reuses their memory.
    stand_ins, completed = series.whole, series.unseen
    stand_ins /= root
    stand_ins += level
    stand_ins *= scale
    stand_ins += mean
    completed[:] = returns
    first = int(present.all(axis=0).sum())
    completed[:, order[first:]] = stand_ins[:, first:]
    return completed


def without_empty_periods(returns: Matrix) -> Matrix:
    used = ~np.isnan(returns).all(axis=1)
    return returns if used.all() else returns[used]


def by_pattern(present: Mask) -> tuple[Indices, list[int]]:
    """The assets from longest to shortest, and the edges of the groups with the same periods.

    Ties are settled by the periods, so that the order of the columns plays no part.
    """
    groups: dict[tuple[int, bytes], list[int]] = {}
    absences, patterns = (~present).sum(axis=0), np.packbits(present, axis=0).T
    for asset, (count, pattern) in enumerate(zip(absences.tolist(), patterns, strict=True)):
        groups.setdefault((count, pattern.tobytes()), []).append(asset)
    ordered = [groups[key] for key in sorted(groups)]
    return np.concatenate(ordered), np.cumsum([0, *map(len, ordered)]).tolist()


def _closest_longer(scores: Matrix, present: Mask, edges: list[int]) -> Indices:
    """(assets,) the longer asset that is close beyond doubt, or −1."""
    closest = np.full(scores.shape[1], -1)
    start = edges[1]
    if start == len(closest):
        return closest
    longer = np.repeat(edges[:-1], np.diff(edges))[start:]
    seen, squares = present.astype(np.float32), np.square(scores, dtype=np.float32)
    sizes = (squares[:, start:].T @ seen) * (seen[:, start:].T @ squares)
    likeness = np.abs(scores[:, start:].T @ scores) / np.sqrt(np.maximum(sizes, 1e-12))
    shared = seen[:, start:].T @ seen
    own = present[:, start:].sum(axis=0)
    likeness[(np.arange(len(closest)) >= longer[:, None]) | (2 * shared < own[:, None])] = 0
    # The best of many correlations is high by chance: this is that allowance, on Fisher's scale.
    chance = np.sqrt(2 * np.log(longer + 1) / np.maximum(own - 3, 1))
    close = likeness.max(axis=1) > np.tanh(np.arctanh(_CLOSE) + chance)
    closest[start:] = np.where(close, likeness.argmax(axis=1), -1)
    return closest


def _slopes(regressors: _Series, rows: Mask, scores: Matrix) -> Matrix:
    """(used, targets) slopes on as many of the first regressors as `rows` can pin down."""
    own = regressors.filled[rows]
    if not own.shape[1]:
        return np.zeros((0, scores.shape[1]))
    own -= own.mean(axis=0)
    gram = own.T @ own
    # A trace of ridge lets twins share a slope; it is far below any real variance of a score.
    gram.flat[:: len(gram) + 1] += 1e-11 * len(own)
    lower, _ = lapack.dpotrf(gram, lower=1)
    whiten: Matrix = lapack.dtrtri(lower, lower=1)[0]
    spread = regressors.whole @ whiten.T
    noise = np.einsum("ti,ti->i", spread, spread).cumsum() / len(rows)
    used = int(np.count_nonzero(noise <= _MOST_NOISE))
    whiten = whiten[:used, :used]
    return whiten.T @ (whiten @ (own[:, :used].T @ scores[rows]))


def _extend(
    series: _Series,
    assets: Indices,
    rows: Mask,
    regressors: _Series,
    slopes: Matrix,
    weights: Vector,
) -> Matrix:
    """Write the accounts of `assets`, which have returns in `rows`. Gives their mean."""
    periods, own = len(rows), int(rows.sum())
    expected, explained = regressors.filled @ slopes, regressors.whole @ slopes
    level: Matrix = -expected[rows].mean(axis=0)
    residuals = np.where(rows[:, None], series.filled[:, assets] - level - expected, 0.0)
    squares = (residuals**2).sum(axis=0)
    # Where a regressor has a gap, its unseen move sits in the residual. `explained` counts that
    # variance already, so it comes off here.
    unseen = regressors.unseen @ slopes**2
    total = np.maximum((explained**2).sum(axis=0) - weights @ expected**2, 0.0)
    unseen *= total / np.maximum(weights @ unseen, 1e-300)
    kept = np.maximum(1 - unseen[rows].sum(axis=0) / np.maximum(squares, 1e-300), _LEAST_RESIDUAL)
    # The residual is uncorrelated with the regressors, so stretching it gives it its full variance
    # over all periods and changes no covariance with them.
    stretch = np.sqrt(weights * (periods / weights[rows].sum()))[:, None]
    series.whole[:, assets] = explained + residuals * stretch * np.sqrt(kept)
    series.filled[:, assets] = expected + residuals
    series.unseen[:, assets] = np.where(rows[:, None], 0.0, unseen + kept * squares / own)
    return level
