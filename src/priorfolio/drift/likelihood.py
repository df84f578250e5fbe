"""The likelihood of a whole history at once, quick enough to be maximised."""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.capacity import Capacity
from priorfolio.core.covariance import cholesky, cholesky_solve
from priorfolio.core.errors import InputError, SolverError
from priorfolio.drift.evidence import Observations
from priorfolio.drift.model import DriftModel, reversion_of
from priorfolio.drift.scalar import ScalarFilter

_FITTED_VIEWS = Capacity(5_000, "views in a fit", "Fit a shorter history, or fewer experts.")
_NUDGE = 1e-5


class Likelihood:
    """Of (log half-life, log tau, the experts' log noises, their biases), for tau × covariance.

    Only the model's mean and covariance are used. That mean has a lasting error, with covariance
    `mean_tau` × the returns', which is integrated out.
    """

    def __init__(self, model: DriftModel, seen: Observations, mean_tau: float) -> None:
        self.notices: list[str] = []
        self._mean_tau = mean_tau
        self._edges = np.append(0.0, seen.checked_times())
        gaps = seen.table("returns", model) - np.outer(np.diff(self._edges), model.mean)
        self._complete = ~np.isnan(gaps).any(axis=1)
        if seen.spans_gaps:
            self._complete[1:] &= self._complete[:-1].copy()
        if unused := np.count_nonzero(~self._complete):
            self.notices.append(f"Periods that miss a return were left out: {unused:,}.")
        root = np.linalg.cholesky(model.covariance)
        self._gaps = solve_triangular(root, np.nan_to_num(gaps).T, lower=True).T
        self._log_volume = model.size * math.log(2 * math.pi) + 2 * np.log(root.diagonal()).sum()
        self._read_opinions(model, seen, root)
        self._kept: dict[tuple[float, float], tuple[float, Vector, Matrix]] = {}

    def _read_opinions(self, model: DriftModel, seen: Observations, root: Matrix) -> None:
        names, rows, repeats = [], [], 0
        previous: dict[tuple[str, bytes, float], float] = {}
        for k, opinion in sorted(enumerate(seen.opinions), key=lambda pair: pair[1].time):
            views = replace(opinion, noise=1.0, bias=0.0).as_views(model, f"opinions[{k}]")
            if opinion.realised and opinion.horizon:
                problem = "a fit cannot use an opinion of a realised average."
                raise InputError(problem, place=f"opinions[{k}]", hint="Leave it out.")
            for pick, target in zip(views.picks, views.targets.tolist(), strict=True):
                # A number that is merely carried forward is no new reading.
                if previous.get(key := (opinion.expert, pick.tobytes(), opinion.horizon)) == target:
                    repeats += 1
                    continue
                previous[key] = target
                names.append(opinion.expert)
                rows.append([opinion.time, opinion.horizon, target - pick @ model.mean, *pick])
        _FITTED_VIEWS.check(len(rows), "opinions")
        if repeats:
            self.notices.append(
                f"Views that repeat their author's last were left out: {repeats:,}."
            )
        table = np.array(rows).reshape(len(rows), 3 + model.size)
        self._times, self._slots = np.unique(table[:, 0], return_inverse=True)
        self._horizons, self._targets, self._picks = table[:, 1], table[:, 2], table[:, 3:] @ root
        self.experts = list(dict.fromkeys(names))
        self._whose = np.array([self.experts.index(name) for name in names], dtype=int)
        self._overlap = self._picks @ self._picks.T
        # (experts,) the mean variance of the returns that each gives opinions on
        self.pick_variances = self._by_expert(self._overlap.diagonal()) / self._by_expert(1.0)

    def _by_expert(self, values: Vector | float) -> Vector:
        return np.bincount(self._whose, np.broadcast_to(values, len(self._whose))).astype(float)

    def _given_returns(self, log_half_life: float, log_tau: float) -> tuple[float, Vector, Matrix]:
        """The returns' log density; then the views' surprises and covariance, without noise."""
        if (key := (log_half_life, log_tau)) not in self._kept:
            if len(self._kept) == 5:  # one point and its four nudges
                self._kept.clear()
            reversion = reversion_of(math.exp(log_half_life))
            learner = ScalarFilter(reversion, math.exp(log_tau), self._edges, self._complete)
            surprises, precisions = learner.surprises(self._gaps), learner.precisions
            density = surprises.shape[1] * np.log(precisions[self._complete]).sum()
            density -= self._complete.sum() * self._log_volume + (precisions @ surprises**2).sum()
            weights, kernel = learner.smooth(self._times)
            ahead = np.where(self._horizons > 0, self._horizons, np.finfo(float).eps)
            share = learner.step(ahead).loading / ahead
            expected = np.einsum("kn,kn->k", self._picks, (weights @ surprises)[self._slots])
            # An error in the long-run mean shows in each surprise, and in each view's, so much.
            in_returns = learner.surprises(np.diff(self._edges)[:, None])[:, 0]
            in_views = 1 - share * (weights @ in_returns)[self._slots]
            narrowing = 1 + self._mean_tau * (precisions @ in_returns**2)
            left, evidence = self._mean_tau / narrowing, (precisions * in_returns) @ surprises
            density += left * (evidence @ evidence) - len(evidence) * math.log(narrowing)
            expected = share * expected + left * in_views * (self._picks @ evidence)
            joint = kernel.take(self._slots, 0).take(self._slots, 1) * np.outer(share, share)
            joint += np.outer(left * in_views, in_views)
            self._kept[key] = float(density) / 2, self._targets - expected, joint * self._overlap
        return self._kept[key]

    def with_slope(self, at: Vector) -> tuple[float, Vector]:
        """The log-likelihood and its gradient."""
        density, surprises, joint = self._given_returns(at[0], at[1])
        log_noise, bias = at[2:].reshape(2, -1)
        variances, errors = np.exp(2 * log_noise), surprises - bias[self._whose]
        inverse = joint
        if len(errors):
            if (lower := cholesky(joint + np.diag(variances[self._whose]))) is None:
                raise SolverError("The opinions' covariance is singular.")
            inverse = cholesky_solve(lower, np.eye(len(errors)))
            density -= len(errors) * math.log(2 * math.pi) / 2 + np.log(lower.diagonal()).sum()
        pull = inverse @ errors
        by_joint = (np.outer(pull, pull) - inverse) / 2

        def first_order(point: Vector) -> float:
            of_returns, moved, moved_joint = self._given_returns(*point)
            return float(of_returns - pull @ moved + np.vdot(by_joint, moved_joint))

        nudges = _NUDGE * np.eye(2)
        drift = [(first_order(at[:2] + n) - first_order(at[:2] - n)) / (2 * _NUDGE) for n in nudges]
        noise = 2 * variances * self._by_expert(by_joint.diagonal())
        return float(density - pull @ errors / 2), np.r_[drift, noise, self._by_expert(pull)]
