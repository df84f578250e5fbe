"""From the settings and the limits in words to a problem for the optimiser."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from priorfolio.core.errors import InputError, Problems, listed
from priorfolio.core.mandate import AssetLimit, Limit, LinearLimit, Mandate, RiskLimit
from priorfolio.language.limits import LimitParser
from priorfolio.optimizer.objectives import Objective
from priorfolio.pipeline.settings import GoalSettings, LimitSettings


def build_mandate(
    settings: LimitSettings,
    parser: LimitParser,
    place: Callable[[str], str],
    *,
    real_cash: bool = False,
) -> Mandate:
    """With `real_cash`, the orders will be paid from an account, which may not borrow unasked.

    Notices are added to the parser's.
    """
    universe, problems = parser.vocabulary.universe, Problems()
    stated: list[Limit] = []
    for text in dict.fromkeys(settings.limits):
        with problems.gather():
            stated += parser.parse(text, place(text))
    problems.raise_any()

    size, standing = len(universe), list[Limit]()
    if settings.long_only:
        ends: dict[str, Any] = {"lower": np.zeros(size), "upper": np.full(size, np.inf)}
        standing.append(
            AssetLimit(text="long only", labels=universe.labels, assets=np.arange(size), **ends)
        )
        if shorts := [f'"{limit.text}"' for limit in stated if _asks_for_shorts(limit)]:
            parser.notices.append(
                f"long_only is set, so nothing is sold short in spite of {listed(shorts)}."
            )
    elif not settings.fully_invested and len(cash := universe.cash.nonzero()[0]):
        # Otherwise, shorting it to keep the proceeds idle would be as good as doing neither.
        ends = {"lower": np.zeros(len(cash)), "upper": np.full(len(cash), np.inf)}
        text = "cash is not sold short"
        standing.append(AssetLimit(text=text, labels=universe.labels[cash], assets=cash, **ends))
    budget = partial(
        LinearLimit, labels=["cash"], coefficients=-np.ones((1, size)), offset=1.0, role="budget"
    )
    on_cash = [limit for limit in stated if isinstance(limit, LinearLimit) and limit.on_cash]
    borrows = any(_allows_borrowing(limit) for limit in on_cash)
    if settings.fully_invested and (not on_cash or universe.cash.any()):
        standing.append(budget(text="fully invested", lower=np.zeros(1), upper=np.zeros(1)))
    elif (settings.long_only or settings.fully_invested or real_cash) and not borrows:
        standing.append(budget(text="no borrowing", lower=np.zeros(1), upper=np.full(1, np.inf)))
    if settings.fully_invested and on_cash and not universe.cash.any():
        parser.notices.append(f'"{on_cash[0].text}" takes the place of fully_invested.')
    return Mandate((*standing, *stated))


def _asks_for_shorts(limit: Limit) -> bool:
    """A floor below zero that the user typed, not one that a band around the benchmark reaches."""
    if not isinstance(limit, AssetLimit) or limit.role == "trading" or "benchmark" in limit.text:
        return False
    return bool(-np.inf < limit.lower[0] < 0)


def _allows_borrowing(limit: LinearLimit) -> bool:
    least_cash = limit.lower[0] if limit.offset else 1 - limit.upper[0]
    return bool(
        -np.inf < least_cash < 0 or (limit.upper[0] < 0 if limit.offset else limit.lower[0] > 1)
    )


def build_objective(
    settings: GoalSettings, risk_aversion: float, mandate: Mandate, place: Callable[[str], str]
) -> Objective:
    name, target = settings.objective, np.nan
    for key in ("target_return", "target_volatility"):
        value, owner = getattr(settings, key), key.replace("_", "-")
        if name == owner and value is None:
            hint = f'Set it like {key} = "6%".'
            raise InputError(f'"{name}" needs a target.', place=place("objective"), hint=hint)
        if value is not None and name != owner:
            hint = f'Set objective = "{owner}", or remove it.'
            raise InputError(f'"{name}" does not use this.', place=place(key), hint=hint)
        target = value if name == owner else target
    if name == "max-active-return" and not any(
        isinstance(limit, RiskLimit) and limit.benchmark is not None for limit in mandate.limits
    ):
        raise InputError(
            f'"{name}" needs a limit on tracking error.',
            place=place("objective"),
            hint='Add a limit like "tracking error <= 2%".',
        )
    return Objective(name, risk_aversion, target)
