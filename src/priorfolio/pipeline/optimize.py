"""The optimiser alone, for a mean and a covariance of the caller's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from priorfolio.core.arrays import Vector
from priorfolio.core.errors import InputError
from priorfolio.core.labelled_covariance import as_operator, labels_of
from priorfolio.core.labels import align, labelled, mismatch, numbers, positions
from priorfolio.core.table import Table
from priorfolio.core.threads import one_thread_pool
from priorfolio.core.units import missing_percent_sign
from priorfolio.language.limits import LimitParser
from priorfolio.language.names import Vocabulary
from priorfolio.optimizer.allocation import optimal_allocation
from priorfolio.optimizer.objectives import Problem
from priorfolio.pipeline.arguments import require_one_order
from priorfolio.pipeline.assets import Assets, by_asset
from priorfolio.pipeline.holdings import check_weights
from priorfolio.pipeline.mandate import build_mandate, build_objective
from priorfolio.pipeline.portfolio import OptimalPortfolio
from priorfolio.pipeline.settings import OptimizeSettings, keyword_place, validated


@one_thread_pool()
def optimize(
    mean: Any,
    covariance: Any,
    *,
    assets: pd.DataFrame | None = None,
    benchmark: Any = None,
    current: Any = None,
    cost: Any = None,
    start: OptimalPortfolio | None = None,
    **settings: Any,
) -> OptimalPortfolio:
    """By default, maximise mean'w − risk_aversion/2 × w'Σw − costs, long only and fully invested.

    Parameters
    ----------
    mean
        (assets,) annual excess returns, in decimals.
    covariance
        Annual: a DataFrame, an array or a `FactorCovariance`.
    assets
        Indexed by asset, with the groups and attributes that limits name.
    benchmark, current
        Weights by asset. The benchmark is normalised, and stands in for an absent `current`.
    cost
        Of the value traded: one rate (0.001 or "10bp"), or one for each asset.
    start
        An earlier answer for the same assets, to start from.
    **settings
        `risk_aversion` (2.5), `limits`, `objective`, `target_return`, `target_volatility`,
        `long_only`, `fully_invested`, `holding_period`, `repair_covariance`.

    Raises
    ------
    InputError
        For anything that is the caller's to fix, conflicting limits included.
    """
    labels, problem, notices = frame_problem(
        mean, covariance, assets, benchmark, current, cost, settings
    )
    earlier = start.allocation if start is not None and start.labels.equals(labels) else None
    allocation = optimal_allocation(problem, earlier)
    return OptimalPortfolio(labels, problem, allocation.weights, allocation, notices)


def frame_problem(
    mean: Any,
    covariance: Any,
    table: Any,
    benchmark: Any,
    current: Any,
    cost: Any,
    keywords: Mapping[str, Any],
) -> tuple[pd.Index, Problem, tuple[str, ...]]:
    """Match everything by name, and read the limits; also returns notices."""
    one_cost = cost is None or np.isscalar(cost)
    settings = validated(OptimizeSettings, {**keywords, "cost": cost if one_cost else None})
    mean, benchmark, current = labelled(mean), labelled(benchmark), labelled(current)
    table = None if table is None else by_asset(table, "assets")
    labels = labels_of(mean, covariance, table, benchmark)
    if labels is None:
        labels = pd.RangeIndex(numbers(mean, "mean").size)
    plain = {"mean": mean, "covariance": covariance, "benchmark": benchmark, "current": current}
    leading = labels_of(mean, covariance)
    orders = [
        labels,
        labels_of(covariance),
        labels_of(table),
        labels_of(benchmark) if leading is None else None,
    ]
    require_one_order(plain | {"cost": cost}, orders)
    assets = Assets(Table(_rows_for(table, labels), "assets"))
    universe, notices = assets.universe, []
    expected = align(mean, labels, "mean")
    risk = as_operator(covariance, labels, "covariance", repair=settings.repair_covariance)
    # Any scale is allowed, but not percent beside a covariance that is plainly in decimals.
    sizes = np.abs(expected)
    if sizes.max() > 1 and 1 < np.median(sizes) < 50 and 1e-3 < np.median(risk.diagonal) < 0.5:
        raise missing_percent_sign(float(np.median(expected)), place="mean")

    if benchmark is not None:
        benchmark = align(benchmark, labels, "benchmark")
        assets.refuse(benchmark < 0, "the benchmark is negative for", "It holds nothing short.")
    elif column := assets.benchmark_column():
        benchmark = assets.benchmark_sizes(column)
    if benchmark is not None:
        if not benchmark.any():
            raise InputError("every weight is zero.", place="benchmark")
        benchmark = benchmark / benchmark.sum()
    if current is not None:
        current = align(current, labels, "current", absent=0.0)
    elif assets.has("weight"):
        current = np.nan_to_num(assets.numbers("weight"))
    if current is not None:
        notices += check_weights(current, "current", settings)
    held = benchmark if current is None else current

    rates: Vector | float | None = settings.cost
    if not one_cost:
        rates = each = align(cost, labels, "cost")
        hint = "Give decimals of the value traded: 0.001 is 10bp."
        assets.refuse((each < 0) | (each > 0.2), "the cost is not from 0 to 20% for", hint)
    costs = assets.cost_rates(rates) / settings.holding_period
    parser = LimitParser(Vocabulary(universe), risk, benchmark, held)
    mandate = build_mandate(settings, parser, keyword_place)
    if costs.any() and current is None:
        notices.append(f"Costs count from {'cash' if held is None else 'the benchmark'}.")
        held = np.zeros(len(labels)) if held is None else held
    problem = Problem(
        mean=expected,
        risk=risk,
        objective=build_objective(settings, settings.risk_aversion, mandate, keyword_place),
        mandate=mandate,
        current=held,
        costs=costs if costs.any() else None,
        benchmark=benchmark,
    )
    return labels, problem, (*notices, *parser.notices)


def _rows_for(table: pd.DataFrame | None, labels: pd.Index) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame(index=labels)
    if table.index.equals(labels):
        return table
    found = positions(labels, table.index, "assets")
    if (found < 0).any():
        extra = table.index.delete(found[found >= 0])
        raise mismatch(labels[found < 0], extra, "assets", "Give every asset a row.")
    return table.iloc[found].set_axis(labels)
