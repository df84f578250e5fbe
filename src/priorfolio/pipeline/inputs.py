"""Everything a decision is made from, whether it came from a folder or from Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.pipeline.settings import Settings
from priorfolio.views.ledger import Ledger


@dataclass(frozen=True, eq=False)
class RawViews:
    picks: Any
    targets: Any
    noise: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Inputs:
    settings: Settings
    assets: Table  # indexed by asset, with the columns of assets.csv
    kind: Literal["prices", "returns", "covariance"]
    history: Table | None = None
    covariance: Any = None  # a DataFrame, an array or a FactorCovariance
    covariance_source: str = "covariance"
    factor_returns: Table | None = None
    caps: Table | None = None
    fx: Table | None = None
    cash_rates: Table | None = None
    holdings: Table | None = None
    holdings_cash: Mapping[str, float] = field(default_factory=dict)  # by currency, as written
    views: Ledger | RawViews | None = None
    # Whether the assets table is the user's own choice of universe, so that other columns of
    # data may be left out. A bare list of caps that lacks an asset is more likely a mistake.
    universe_is_stated: bool = True
    place: Callable[[str], str] = str  # where the user wrote a setting, or a limit's text
    paths: tuple[Path, ...] = ()  # the files read, which no output may replace
    notices: tuple[str, ...] = ()


def only_source(given: dict[str, Any], place: str) -> Any:
    """Which one of prices, returns and covariance is given."""
    kinds = [kind for kind in ("prices", "returns", "covariance") if given.get(kind) is not None]
    if len(kinds) != 1:
        raise InputError(
            f"{' and '.join(kinds) or 'no data'} given.",
            place=place,
            hint="Give exactly one of prices, returns and covariance.",
        )
    return kinds[0]
