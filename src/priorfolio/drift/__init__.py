"""The hidden-drift filter of Gabih, Kondakji and Wunderlich: expected returns that move."""

from priorfolio.drift.evidence import Expert, ExpertOpinion, Observations
from priorfolio.drift.fit import DriftFit, Estimate, FitPriors, fit_drift
from priorfolio.drift.learning import learn_from_returns
from priorfolio.drift.model import DriftModel
from priorfolio.drift.online import DriftFilter
from priorfolio.drift.paths import DriftPath, filter_path, smooth_path
from priorfolio.drift.riccati import Riccati, error_bound
from priorfolio.drift.simulation import simulate
from priorfolio.drift.value import ExpertValue, expert_value, growth_rate, log_utility_weights

__all__ = [
    "DriftFilter",
    "DriftFit",
    "DriftModel",
    "DriftPath",
    "Estimate",
    "Expert",
    "ExpertOpinion",
    "ExpertValue",
    "FitPriors",
    "Observations",
    "Riccati",
    "error_bound",
    "expert_value",
    "filter_path",
    "fit_drift",
    "growth_rate",
    "learn_from_returns",
    "log_utility_weights",
    "simulate",
    "smooth_path",
]
