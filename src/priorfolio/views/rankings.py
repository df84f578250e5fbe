"""Rankings and other one-sided views on the mean, as the ordinary views that teach the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Indices, Mask, Matrix, Vector
from priorfolio.core.belief import Belief, Update
from priorfolio.core.capacity import LIVE_VIEWS
from priorfolio.core.covariance import DenseCovariance, ReducedCovariance, cholesky
from priorfolio.core.errors import InputError, ViewError, listed
from priorfolio.core.views import Views
from priorfolio.views.truncation import SLACK_NOISE, floors_as_observations

_FIXED = 1e-10  # a comparison left with less than this share of its variance is already decided
_SAME = 1e-7  # standard deviations


@dataclass(frozen=True, eq=False)
class Order:
    """picks @ expected returns >= floors."""

    picks: Matrix  # (comparisons, assets)
    floors: Vector  # (comparisons,) annual excess returns; zeros for a ranking
    confidence: float  # the share of the certain move that it makes alone
    freshness: float  # as in `Views`
    name: str
    place: str


def order_as_views(belief: Belief, orders: Sequence[Order], others: Views) -> Views:
    """One view for each comparison, which with `others` gives the moments of the cut-off belief.

    An order with confidence c holds for a noisy copy of the expected returns, whose
    correlation with them is c. Alone it then moves the mean exactly c of the certain move,
    and copies that disagree blend. Orders with no confidence are left out.

    Raises
    ------
    ViewError
        If an order contradicts itself, or certain ones contradict each other or certain views.
    """
    for order in orders:
        _check(order, len(belief.mean))
    orders = [order for order in orders if order.confidence > 0]
    owners = np.repeat(np.arange(len(orders)), [len(order.floors) for order in orders])
    LIVE_VIEWS.check(len(owners) + len(others), "views")
    if not len(owners):
        return Views(np.empty((0, len(belief.mean))), np.empty(0), np.empty(0), [], [])
    picks = np.vstack([order.picks for order in orders])
    expected, covariance = picks @ belief.mean, belief.pick_covariances(picks)[1]
    confidence = np.array([order.confidence for order in orders])[owners]
    copy_noise = covariance * (owners[:, None] == owners) * (confidence**-2 - 1)
    floors = expected + (np.concatenate([order.floors for order in orders]) - expected) / confidence
    scale = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1.0)) / confidence
    rows = Views(
        picks,
        expected,
        copy_noise + np.diag(scale**2),
        [orders[k].name for k in owners],
        [orders[k].place for k in owners],
        np.array([order.freshness for order in orders])[owners],
    )

    given = _copies_given(belief, rows, others, scale)
    means = expected + scale * given.posterior.mean[len(others) :]
    spread = given.posterior.uncertainty.dense()[len(others) :, len(others) :]
    shortfalls = (floors - means) / scale
    leaders, clash = _deciding(spread, shortfalls)
    if clash is not None:
        raise _contradiction(clash, rows, others, given)

    targets, noise = np.zeros(len(rows)), np.full(len(rows), SLACK_NOISE)
    if (live := leaders >= 0).any():
        kept, groups, counts = np.unique(leaders[live], return_inverse=True, return_counts=True)
        found = floors_as_observations(spread[np.ix_(kept, kept)], shortfalls[kept])
        # Repeats share one observation equally, so none gets the credit for coming first.
        stretch = np.sqrt(spread.diagonal()[live] / spread.diagonal()[leaders[live]])
        targets[live] = stretch * found[0][groups]
        noise[live] = stretch**2 * (found[1] * counts)[groups]
    total = copy_noise + np.diag(scale**2 * noise)
    independent = np.count_nonzero(total) == np.count_nonzero(total.diagonal())
    return replace(
        rows, targets=means + scale * targets, noise=total.diagonal() if independent else total
    )


def together(first: Views, second: Views) -> Views:
    """Two sets of views with independent errors, as one."""
    sets, split = (first, second), len(first)
    if first.noise.ndim == second.noise.ndim == 1:
        noise = np.concatenate([first.noise, second.noise])
    else:
        noise = np.zeros((split + len(second),) * 2)
        noise[:split, :split], noise[split:, split:] = (
            np.diag(views.noise) if views.noise.ndim == 1 else views.noise for views in sets
        )
    return Views(
        np.vstack([first.picks, second.picks]),
        np.concatenate([first.targets, second.targets]),
        noise,
        [*first.names, *second.names],
        [*first.places, *second.places],
        np.concatenate([np.broadcast_to(views.freshness, len(views)) for views in sets]),
    )


def _check(order: Order, assets: int) -> None:
    shaped = order.floors.ndim == 1 and order.picks.shape == (len(order.floors), assets)
    if not (shaped and np.isfinite(order.picks).all() and np.isfinite(order.floors).all()):
        raise InputError(
            f'"{order.name}" needs a finite floor and {assets:,} weights for each comparison.',
            place=order.place,
            hint="Write a ceiling as a floor, by negating the weights and the bound.",
        )
    if not (0 <= order.confidence <= 1 and 0 < order.freshness <= 1):
        raise InputError(
            f'"{order.name}" has a confidence or a freshness out of range.',
            place=order.place,
            hint="Give each as a share, at most 1; drop a view that has faded to nothing.",
        )


def _copies_given(belief: Belief, rows: Views, others: Views, scale: Vector) -> Update:
    """What `others` say of the copies, in units of `scale`, which follow them as coordinates.

    The rows carry one unit of extra noise, so that the belief accepts them whatever they say.
    """
    both, split = belief.condition(together(others, rows)), len(others)
    units = np.concatenate([np.ones(split), scale])
    joint = both.joint / units / units[:, None]
    joint[split:, split:] -= np.eye(len(rows))
    np.fill_diagonal(joint, np.maximum(joint.diagonal(), 0.0))
    uncertainty = ReducedCovariance.of(DenseCovariance(joint))
    seen = Views(
        np.eye(split, len(joint)),
        both.surprise[:split],
        np.zeros(split),
        others.names,
        others.places,
    )
    return Belief(np.zeros(len(joint)), uncertainty).condition(seen)


def _deciding(spread: Matrix, shortfalls: Vector) -> tuple[Indices, Vector | None]:
    """For each comparison, the first that says the same, or -1 if the rest imply it.

    Expectation propagation would count a repeat twice. The second result, unless None, is a
    positive mix of comparisons that cannot vary and leaves no room above its floor.
    """
    leaders, free = np.full(len(spread), -1), spread.diagonal() > _FIXED
    if (broken := ~free & (shortfalls > _SAME)).any():
        return leaders, np.eye(1, len(spread), int(broken.argmax()))[0]
    if not len(live := free.nonzero()[0]):
        return leaders, None
    sds = np.sqrt(spread.diagonal()[live])
    correlation, cuts = spread[np.ix_(live, live)] / sds / sds[:, None], shortfalls[live] / sds
    first = ((correlation > 1 - _FIXED) & (np.abs(cuts - cuts[:, None]) < _SAME)).argmax(axis=1)
    first = first[first]
    leaders[live], distinct = live[first], np.unique(first)
    if cholesky(correlation[np.ix_(distinct, distinct)]) is not None:
        return leaders, None

    # By Farkas' lemma, a clash and an implication are each a positive mix of comparisons and room.
    values, vectors = np.linalg.eigh(correlation[np.ix_(distinct, distinct)])
    root, cuts = vectors[:, values > _FIXED] * np.sqrt(values[values > _FIXED]), cuts[distinct]
    columns = np.vstack([root.T, cuts / max(1.0, np.abs(cuts).max())])
    columns = np.column_stack([columns, -np.eye(len(columns))[-1]])
    counted = np.vstack([columns, np.append(np.ones(len(cuts)), 0.0)])
    if (mix := _positive_mix(counted, np.eye(len(counted))[-1])) is not None:
        clash = np.zeros(len(spread))
        clash[live[distinct]] = mix[:-1] / sds[distinct]
        return leaders, clash
    implied = _implied(columns, vectors[:, values <= _FIXED])
    leaders[np.isin(leaders, live[distinct[implied]])] = -1
    return leaders, None


def _implied(columns: Matrix, relations: Matrix) -> Mask:
    """The comparisons that follow from the rest. `relations` are the mixes that cannot vary."""
    needed, links = np.ones(columns.shape[1], dtype=bool), relations @ relations.T
    # An implied one opposes its whole relation. Taking those first spares most of the searches.
    for k in np.argsort(np.maximum(links, 0.0).sum(axis=1) - links.diagonal()):
        if links[k, k] > _FIXED:
            needed[k] = False
            needed[k] = _positive_mix(columns[:, needed], columns[:, k]) is None
            if not needed[k]:
                links -= np.outer(links[k], links[k] / links[k, k])
    return ~needed[:-1]


def _positive_mix(columns: Matrix, target: Vector) -> Vector | None:
    from scipy.optimize import nnls

    mix = nnls(columns, target, maxiter=30 * columns.shape[1])[0]
    return mix if np.linalg.norm(columns @ mix - target) < _SAME else None


def _contradiction(clash: Vector, rows: Views, others: Views, given: Update) -> ViewError:
    whitened = clash @ given.root[len(others) :]
    parts = np.concatenate([whitened @ given.whiten * np.sqrt(given.joint.diagonal()), clash])
    everyone = together(others, rows)
    guilty = dict.fromkeys(
        f'"{everyone.names[k]}" ({everyone.places[k]})'
        for k in (np.abs(parts) > 1e-5 * clash.max()).nonzero()[0]
    )
    if len(guilty) == 1:
        return ViewError(
            f"{listed(guilty)} cannot hold: it goes in a circle, or asks a position with no "
            "risk to earn something other than the cash rate.",
            hint="Check for a name that appears twice, or assets that are copies of each other.",
        )
    return ViewError(
        f"these views are held with certainty, but leave each other no room: {listed(guilty)}.",
        hint="Lower the confidence of one of them, or remove it.",
    )
