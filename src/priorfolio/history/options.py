"""The settings that say how to read a history."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date


@dataclass(frozen=True)
class HistoryOptions:
    window: float | None = 5.0  # years; None is all
    percent: bool | None = None  # returns are in percent; None refuses those that look so
    adjusted: bool = False  # prices are adjusted for splits, so large moves are real
    # asset -> date -> new shares per old; a ratio of 1 confirms a real move
    splits: Mapping[str, Mapping[date, float]] = field(default_factory=dict)
    starts: Mapping[str, date] = field(default_factory=dict)  # ignore an asset's data before this
    periods_per_year: float | None = None  # None takes it from the dates
