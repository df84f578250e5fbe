"""Dated tables: prices, returns, caps, cash rates and exchange rates.

Each loader gives dates (in file order, repeats kept) by names, as floats with NaN where missing.
"""

import os
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from priorfolio.core.errors import InputError, listed
from priorfolio.core.table import Table
from priorfolio.files import fields
from priorfolio.files.cells import keys
from priorfolio.files.columns import Kind
from priorfolio.files.dated import read_dated
from priorfolio.files.joining import read_folder
from priorfolio.files.options import DEFAULTS, DateOrder, DecimalMark, ReadOptions, checked
from priorfolio.files.sources import load
from priorfolio.history.tidy import tidy_prices, tidy_returns

_PERCENT = range(-4, 0)
_PRICES = Kind(
    "prices",
    (*fields.ADJUSTED_CLOSE, *fields.CLOSE, *fields.VALUE),
    keys("price close kurs prix precio prezzi"),
    money=True,
)
_RETURNS = Kind(
    "returns",
    (*fields.RETURN, *fields.VALUE, *keys("change_percent change")),
    keys("return rendite rendement"),
    powers=_PERCENT,
)
_CAPS = Kind(
    "market caps", (*fields.MARKET_CAP, *fields.VALUE), keys("cap"), range(3, 13), money=True
)
_QUOTES = (*fields.RATE, *fields.ADJUSTED_CLOSE, *fields.CLOSE, *fields.VALUE)
_RATES = Kind("cash rates", _QUOTES, keys("rate cash yield"), powers=_PERCENT)
_FX = Kind(
    "exchange rates",
    _QUOTES,
    keys("fx exchange currenc"),
    name_headers=(*keys("pair currency_pair"), *fields.ASSET, *fields.CURRENCY),
)


def _load(
    path: Path,
    options: ReadOptions,
    kind: Kind,
    plausible: Callable[[Table], bool],
) -> Table:
    def read_file(file: Path) -> Table:
        return load(
            file,
            options,
            lambda sheet: read_dated(sheet, options, kind),
            kind.sheet_words,
            plausible,
        )

    return read_folder(path, read_file) if os.path.isdir(path) else read_file(path)  # noqa: PTH112


def _has_losses(table: Table) -> bool:
    values = table.frame.to_numpy()
    return bool((values < 0).sum() > 0.05 * (values > 0).sum())


def _has_levels(table: Table) -> bool:
    return not _has_losses(table)


def load_prices(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    return _load(path, options, _PRICES, _has_levels)


def load_returns(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    """What the file marks or states as percent becomes decimals; bare numbers are left alone."""
    return _load(path, options, _RETURNS, _has_losses)


def load_caps(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    return _load(path, options, _CAPS, _has_levels)


def load_fx(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    """One column for each currency or pair, named as in the file."""
    return _load(path, options, _FX, _has_levels)


def load_rates(path: Path, options: ReadOptions = DEFAULTS) -> Table:
    """One column of annual cash rates, with percent treated as in `load_returns`."""
    table = _load(path, options, _RATES, lambda table: table.frame.shape[1] == 1)
    if table.frame.shape[1] > 1:
        raise InputError(
            f"there are several series: {listed(table.frame.columns)}.",
            place=table.source,
            hint="Keep the dates and the one annual rate that cash earns.",
        )
    return table


def _with_notices(table: Table) -> pd.DataFrame:
    table.frame.attrs["notices"] = list(table.notices)
    seen = {"currency_signs": dict(table.currency_signs), "adjusted": sorted(table.adjusted)}
    table.frame.attrs |= {key: value for key, value in seen.items() if value}
    return table.frame


def _as_path(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path)
    except TypeError:
        raise InputError(
            f"expected the name of a file or folder, not {type(path).__name__}.",
            place="path",
            hint="Save the data to a file. A DataFrame can go straight to pf.allocate.",
        ) from None


def read_prices(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
) -> pd.DataFrame:
    """Read a price history from a file, or from a folder with one file for each asset.

    Parameters
    ----------
    path
        CSV or TSV (plain or gzipped), a workbook, or Parquet; wide or long.
    sheet
        The workbook's sheet. Needed only if several could be meant.
    dates
        "day-first" or "month-first". Needed only if nothing in the file settles 01/02/2024.
    decimal
        "." or ",". Needed only if nothing in the file settles 1.234.

    Returns
    -------
    pandas.DataFrame
        Dates, oldest first, by assets; NaN where there is no price.
        ``attrs["notices"]`` lists what was inferred, repaired or dropped.

    Raises
    ------
    InputError
        If the file is unreadable or ambiguous, or its prices are impossible.
    """
    return _with_notices(tidy_prices(load_prices(_as_path(path), checked(sheet, dates, decimal))))


def read_returns(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    percent: bool | None = None,
) -> pd.DataFrame:
    """Read simple returns per period, as decimals: 0.05 is 5%.

    `percent` says whether bare numbers are in percent; it is not needed where the file says so
    itself. All else is as in `read_prices`.
    """
    table = load_returns(_as_path(path), checked(sheet, dates, decimal))
    return _with_notices(tidy_returns(table, percent=percent))
