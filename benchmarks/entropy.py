"""Time entropy pooling beside the entropy-pooling package and skfolio, on synthetic scenarios.

python -m benchmarks.entropy [--scenarios 100000] [--views 20] [--seed 0] [--seeds 3]

The difference is the largest gap between the two sets of probabilities, as a share of the
largest probability. Each peer runs its default solver, TNC on the dual. Times run from
the same views to probabilities; the last rows leave out the peer's stacking and scaling.
"""

import argparse
from functools import partial

import numpy as np
from entropy_pooling import ep
from skfolio.prior import EntropyPooling

from benchmarks.harness import HEADER, Row, combined, peak_bytes, timed
from priorfolio.views.entropy import mean_view, pool_scenarios, tail_view, volatility_view


def scenarios(seed, count, assets):
    """Monthly returns with one common factor and fat tails, a row an asset."""
    rng = np.random.default_rng(seed)
    normal = 0.6 * rng.standard_normal(count) + 0.8 * rng.standard_normal((assets, count))
    shocks = normal / np.sqrt(rng.chisquare(8, count) / 6)
    returns = 0.006 + rng.uniform(0.02, 0.08, (assets, 1)) * shocks
    targets = returns.mean(axis=1) + returns.std(axis=1) * rng.normal(0, 0.1, assets)
    return returns, targets.round(6)


def mean_views(returns, targets):
    """Half are equalities and half are ceilings, of which some bind."""
    floors = np.where(np.arange(len(targets)) % 2, -np.inf, targets)
    return [mean_view(*view) for view in zip(returns, floors, targets, strict=True)]


def mixed_views(returns, targets):
    views = mean_views(returns, targets)
    for k in range(0, len(views), 4):
        volatility = returns[k].std() * (1.1 if k % 8 else 0.9)
        views[k] = volatility_view(returns[k], volatility, volatility, targets[k])
    for k in range(1, len(views), 4):
        views[k] = tail_view(returns[k], np.quantile(returns[k], 0.05), 0.07, np.inf)
    return views


def entropy_pooling_arguments(views):
    """Rows are scaled to unit variance, without which this peer is slower and less accurate."""
    count = views[0].rows.shape[-1]
    equal, below = [(np.ones(count), 1.0)], []
    for view in views:
        rows = np.atleast_2d(view.rows)
        for row, lower, upper in zip(rows, *np.atleast_1d(view.lower, view.upper), strict=True):
            sign, bound = (1, upper) if np.isfinite(upper) else (-1, lower)
            (equal if lower == upper else below).append((sign * (row - bound) / row.std(), 0.0))
    arrays = [np.full((count, 1), 1 / count)]
    for group in (equal, below):
        arrays += [np.array([row for row, _ in group]), np.array([[bound] for _, bound in group])]
    return arrays


def entropy_pooling_job(views):
    return lambda: ep(*entropy_pooling_arguments(views)).ravel()


def entropy_pooling_solver_alone(views):
    arguments = entropy_pooling_arguments(views)
    return lambda: ep(*arguments).ravel()


def skfolio_job(views):
    table = np.column_stack([view.rows for view in views])
    said = [
        f"x{k} {'==' if view.lower == view.upper else '<='} {view.upper:.6f}"
        for k, view in enumerate(views)
    ]
    return lambda: EntropyPooling(mean_views=said).fit(table).return_distribution_.sample_weight


def compare(job, build, peer, peer_job, seed, options):
    views = build(*scenarios(seed, options.scenarios, options.views))
    ours, theirs = partial(pool_scenarios, views), peer_job(views)
    answer = ours().probabilities
    difference = np.abs(answer - theirs()).max() / answer.max()
    size = f"{options.scenarios:,} scenarios, {options.views} views"
    return Row(job, size, peer, timed(theirs), timed(ours), peak_bytes(ours), difference)


def rows(options):
    # skfolio pools volatility views in stages, which is another problem with another answer.
    for case in (
        ("Entropy pooling, means", mean_views, "entropy-pooling", entropy_pooling_job),
        ("Entropy pooling, means", mean_views, "skfolio", skfolio_job),
        ("Entropy pooling, mixed", mixed_views, "entropy-pooling", entropy_pooling_job),
        (
            "The same, means, peer's rows ready",
            mean_views,
            "entropy-pooling",
            entropy_pooling_solver_alone,
        ),
        (
            "The same, mixed, peer's rows ready",
            mixed_views,
            "entropy-pooling",
            entropy_pooling_solver_alone,
        ),
    ):
        seeds = range(options.seed, options.seed + options.seeds)
        yield combined(compare(*case, seed, options) for seed in seeds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"scenarios": 100_000, "views": 20, "seed": 0, "seeds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    print(HEADER)
    for row in rows(parser.parse_args()):
        print(row, flush=True)
