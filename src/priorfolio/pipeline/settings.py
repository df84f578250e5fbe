"""The settings of portfolio.toml, which are also the keywords of the Python calls."""

import datetime
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from priorfolio.core.errors import InputError, Problems, did_you_mean, listed
from priorfolio.core.units import fraction, years
from priorfolio.optimizer.objectives import ObjectiveName


def _cost(value: object) -> float:
    if isinstance(value, Collection) and not isinstance(value, str):
        raise InputError("this is one rate.", hint="Give each asset's in a cost_bps column.")
    cost = fraction(value, bare_limit=float("inf"))
    if not 0 <= cost <= 0.2:
        hint = f'If you mean {cost:g} basis points, write "{cost:g}bp".' if cost > 0 else ""
        raise InputError(f"{value} is not a cost between 0 and 20% of the value traded.", hint=hint)
    return fraction(value, bare_limit=0.0499)  # "0.1" is likelier a tenth of a percent than ten


def _rate(value: object) -> float:
    return fraction(value, bare_limit=0.2499)  # "0.25" is as likely a quarter of a percent


def _window(value: object) -> float | None:
    return None if value is None or str(value).lower() == "all" else years(value)


def _limits(value: object) -> object:
    return () if value is None else (value,) if isinstance(value, str) else value


def _word(value: object) -> object:
    return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value


def as_date(value: object, place: str = "") -> pd.Timestamp:
    """A date object, or text with the year first."""
    try:
        day = datetime.date.fromisoformat(value.strip()[:10]) if isinstance(value, str) else value
        if isinstance(day, datetime.date | np.datetime64) and not pd.isna(day):
            return pd.Timestamp(day).tz_localize(None).normalize()
    except (ValueError, AttributeError):
        pass
    hint = "Write it year first, like 2026-12-31."
    raise InputError(f'"{value}" is not a date with only one reading.', place=place, hint=hint)


PriorName = Literal[
    "equilibrium",
    "equal-return",
    "equal-sharpe",
    "equal-treynor",
    "multi-factor",
    "grand-mean",
    "bayes-stein",
    "assumptions",
]
Word = BeforeValidator(_word)
Share = Annotated[float, BeforeValidator(fraction)]
Span = Annotated[float, BeforeValidator(years)]
Positive = Annotated[float, Field(gt=0)]
Money = Annotated[float, Field(ge=0)]
Date = Annotated[datetime.date, BeforeValidator(lambda value: as_date(value).date())]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class DataSettings(Section):
    base_currency: str | None = None
    percent: bool | None = None
    adjusted: bool = False
    splits: dict[str, dict[Date, Positive]] = Field(default_factory=dict)
    starts: dict[str, Date] = Field(default_factory=dict)
    periods_per_year: Positive | None = None
    repair_covariance: bool = False


class ModelSettings(Section):
    cash_rate: Annotated[float, BeforeValidator(_rate)] | None = None
    cash_rate_percent: bool | None = None
    market_sharpe: Annotated[float, Field(gt=0, le=3)] | None = None
    market_premium: Annotated[float, Field(gt=0), BeforeValidator(_rate)] | None = None
    risk_aversion: Positive | None = None
    tau: Annotated[float, Field(gt=0), BeforeValidator(fraction)] = 0.05
    window: Annotated[float | None, BeforeValidator(_window)] = 5.0
    risk: Annotated[str, Word] = "auto"
    risk_half_life: Span | None = None
    factor_count: Annotated[int, Field(ge=0)] | None = None
    prior: Annotated[PriorName, Word] = "equilibrium"
    factor_sharpe: str | dict[str, float] = "agnostic"
    shrinkage: Annotated[float, Field(ge=0, le=1), BeforeValidator(fraction)] = 0.5
    student_t: Annotated[float, Field(gt=2)] | None = None
    convention: Annotated[Literal["benchmark", "he-litterman", "idzorek"], Word] = "benchmark"
    half_life: Span | None = None
    learn_from_returns: bool = False
    learn_confidence: bool = True


class LimitSettings(Section):
    long_only: bool = True
    fully_invested: bool = True
    limits: Annotated[tuple[str, ...], BeforeValidator(_limits)] = ()


class GoalSettings(LimitSettings):
    objective: Annotated[ObjectiveName, Word] = "utility"
    target_return: Share | None = None
    target_volatility: Annotated[float, Field(ge=0), BeforeValidator(fraction)] | None = None
    cost: Annotated[float, BeforeValidator(_cost)] | None = None
    holding_period: Span = 1.0


class MandateSettings(GoalSettings):
    cash: float | None = None
    deposit: Money = 0.0
    withdrawal: Money = 0.0
    min_trade: Money = 0.0
    fractional: bool = False
    resamples: Annotated[int, Field(ge=2, le=10_000)] | None = None
    seed: Annotated[int, Field(ge=0)] = 0


class OptimizeSettings(GoalSettings):
    risk_aversion: Positive = 2.5
    repair_covariance: bool = False


class Settings(DataSettings, ModelSettings, MandateSettings):
    """Everything but the names of files."""


S = TypeVar("S", bound=Section)


def keyword_place(key_or_limit: str) -> str:
    """Where a Python caller wrote a setting, or a limit."""
    return key_or_limit if key_or_limit.isidentifier() else "limits"


def validated(model: type[S], values: Mapping[str, Any], place: Callable[[str], str] = str) -> S:
    """Raises every mistake at once. `place` says where the user wrote a key."""
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        problems = Problems()
        for error in invalid.errors():
            key, context = str(error["loc"][0]), error.get("ctx", {})
            cause, hint = context.get("error"), ""
            problem = f"{error['msg'].lower()}, not {error['input']!r}."
            if isinstance(cause, InputError):
                problem, hint = cause.problem, cause.hint
            elif error["type"] == "extra_forbidden":
                problem = f'there is no setting "{error["loc"][-1]}".'
                hint = did_you_mean(key, model.model_fields) if len(error["loc"]) == 1 else ""
            elif error["type"] == "float_parsing":
                problem, hint = f'"{error["input"]}" is not a number.', "Write it like 10000.50."
            elif error["type"] == "literal_error":
                choices = context["expected"].split("'")[1::2]
                problem = f'"{error["input"]}" is not one of {listed(choices)}.'
                hint = did_you_mean(str(error["input"]), choices) if len(choices) > 1 else ""
            problems.add(InputError(problem, place=place(key), hint=hint))
        problems.raise_any()
        raise
