"""Times `filter_drift` against statsmodels' Kalman filter, on synthetic data.

python -m benchmarks.drift               ten years of daily returns, with a view each month
python -m benchmarks.drift --endurance   a million steps of the online filter
"""

import sys

import numpy as np
import pandas as pd
from statsmodels.tsa.statespace import kalman_filter as kalman

import priorfolio as pf
from benchmarks.harness import HEADER, Row, peak_bytes, timed
from priorfolio.drift import DriftFilter, DriftModel, ExpertOpinion
from priorfolio.drift.step import scalar_step

DAYS, PER_YEAR, MONTH, TAU, HALF_LIFE = 2520, 252, 21, 0.05, 0.5
# statsmodels keeps nothing but the means, which is all that our timed call computes too.
MEANS_ONLY = kalman.MEMORY_CONSERVE & ~kalman.MEMORY_NO_PREDICTED_MEAN


def problem(size, seed):
    rng, names = np.random.default_rng(seed), [f"S{k}" for k in range(size)]
    loadings = rng.normal(0.05, 0.08, (size, 4))
    risk = loadings @ loadings.T + np.diag(rng.uniform(0.02, 0.08, size))
    mean, dates = rng.uniform(0.02, 0.08, size), pd.bdate_range("2015-01-01", periods=DAYS)
    returns = rng.multivariate_normal(mean / PER_YEAR, risk / PER_YEAR, DAYS)
    rows = np.arange(MONTH // 2, DAYS, MONTH)
    pairs = np.array([rng.choice(size, 2, replace=False) for _ in rows])
    picks = np.eye(size)[pairs[:, 0]] - np.eye(size)[pairs[:, 1]]
    targets = rng.normal(0, 0.04, len(rows)).round(4)
    noise = TAU * np.einsum("ki,ij,kj->k", picks, risk, picks)
    words = [f"S{a} beats S{b} by {z:.2%}" for (a, b), z in zip(pairs, targets, strict=True)]
    # One analyst a view, since the peer cannot take a revised view out again.
    table = pd.DataFrame({"date": dates[rows], "analyst": rows.astype(str), "view": words})
    views = {"words": table, "raw picks": (pd.DataFrame(picks, dates[rows], names), targets, noise)}
    ours = pd.DataFrame(returns, dates, names), pd.DataFrame(risk, names, names)
    return (
        (*ours, pd.Series(mean, names)),
        views,
        (returns, risk, mean, rows, picks, targets, noise),
    )


def peer(returns, risk, mean, rows, picks, targets, noise):
    """The same exact model, whitened, so that statsmodels can take one series at a time.

    The part of the drift's shock that the return reveals goes into the state's intercept.
    Building the model is left out of the peer's time.
    """
    size, root, reversion = len(mean), np.linalg.cholesky(risk), np.log(2) / HALF_LIFE
    step = scalar_step(reversion, 2 * reversion * TAU, 1 / PER_YEAR)
    white, eye = step.integral_noise + 1 / PER_YEAR, np.eye(size)
    gaps, revealed = np.linalg.solve(root, (returns - mean / PER_YEAR).T), step.cross_noise / white
    data = np.full((DAYS + 1, size + 1), np.nan)
    data[:-1, :size], data[rows + 1, size] = gaps.T, (targets - picks @ mean) / np.sqrt(noise)
    design = np.zeros((size + 1, size, DAYS + 1), order="F")
    design[:size] = step.loading * eye[:, :, None]
    design[size, :, rows + 1] = picks @ root / np.sqrt(noise)[:, None]
    model = kalman.KalmanFilter(size + 1, size)
    model.bind(data)
    model["design"], model["obs_cov"] = design, np.diag(np.append(np.full(size, white), 1.0))
    model["transition"], model["selection"] = (step.decay - revealed * step.loading) * eye, eye
    model["state_cov"] = (step.drift_noise - revealed * step.cross_noise) * eye
    model["state_intercept"] = np.column_stack([revealed * gaps, np.zeros(size)])
    model.initialize_known(np.zeros(size), TAU * eye)

    def run(**options):
        return mean + (root @ model.filter(**options).predicted_state[:, 1:-1]).T

    return run


def compare(size, seed=0):
    arguments, views, arrays = problem(size, seed)
    run = peer(*arrays)
    methods = kalman.FILTER_UNIVARIATE, kalman.FILTER_CONVENTIONAL
    tuned = [{"filter_method": method, "conserve_memory": MEANS_ONLY} for method in methods]
    default = timed(run)
    theirs = run(**tuned[0])
    best = min(timed(lambda options=options: run(**options)) for options in tuned)
    # On a view's own date the peer's forecast has not seen it yet.
    compared = np.delete(np.arange(DAYS), arrays[3])
    for form, given in views.items():

        def ours(given=given):
            return pf.filter_drift(*arguments, views=given, periods_per_year=PER_YEAR).mean

        measured = (
            timed(ours),
            peak_bytes(ours),
            np.abs(ours() - theirs).iloc[compared].max(axis=None),
        )
        for how, seconds in (("default", default), ("tuned", best)):
            job = f"`filter_drift`, {form}; peer {how}"
            print(Row(job, f"{size} assets", "statsmodels", seconds, *measured), flush=True)


def endurance(steps=1_000_000):
    """An ill-conditioned model, lost returns and nearly certain relative views."""
    rng = np.random.default_rng(0)
    risk = 0.04 * (0.999 + 0.001 * np.eye(3))
    reversion = [[1.0, 0.8, 0.0], [-0.8, 2.0, 0.3], [0.0, -0.3, 0.05]]
    running = DriftFilter(DriftModel(np.full(3, 0.05), risk, [1e-2, 1e-5, 1e-8], reversion))
    returns = rng.multivariate_normal(np.zeros(3), risk / 256, steps)
    returns[rng.random(returns.shape) < 0.05] = np.nan
    smallest = np.inf
    for step, row in enumerate(returns, 1):
        running.observe_return(step / 256, row)
        if step % MONTH == 0:
            running.observe_opinion(ExpertOpinion(running.time, 0.01, 1e-12, picks=[1, -1, 0]))
        smallest = min(smallest, np.linalg.eigvalsh(running.covariance)[0])
    print(f"{steps:,} steps: the smallest eigenvalue of the covariance was {smallest:.3g}")
    return smallest > 0


if __name__ == "__main__":
    if "--endurance" in sys.argv:
        sys.exit(0 if endurance() else 1)
    print(HEADER)
    for assets in (10, 100):
        compare(assets)
