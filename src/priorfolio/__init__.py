"""Bayesian portfolio construction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from priorfolio.core.errors import ConflictError as ConflictError
    from priorfolio.core.errors import InputError as InputError
    from priorfolio.core.labelled_covariance import FactorCovariance as FactorCovariance
    from priorfolio.files.market import read_prices as read_prices
    from priorfolio.files.market import read_returns as read_returns
    from priorfolio.pipeline.allocate import allocate as allocate
    from priorfolio.pipeline.drift import filter_drift as filter_drift
    from priorfolio.pipeline.folder import run as run
    from priorfolio.pipeline.frontier import frontier as frontier
    from priorfolio.pipeline.optimize import optimize as optimize
    from priorfolio.pipeline.resample import resample as resample
    from priorfolio.pipeline.result import Result as Result

# Loaded on first use, so that `priorfolio --help` does not wait for pandas and SciPy.
_HOMES = {
    "ConflictError": "core.errors",
    "FactorCovariance": "core.labelled_covariance",
    "InputError": "core.errors",
    "Result": "pipeline.result",
    "allocate": "pipeline.allocate",
    "filter_drift": "pipeline.drift",
    "frontier": "pipeline.frontier",
    "optimize": "pipeline.optimize",
    "read_prices": "files.market",
    "read_returns": "files.market",
    "resample": "pipeline.resample",
    "run": "pipeline.folder",
}
__all__ = list(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'priorfolio' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"priorfolio.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return list(_HOMES)
