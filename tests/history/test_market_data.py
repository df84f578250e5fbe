"""Real panels pass, and their real junk does not."""

from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest

from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.history.tidy import tidy_prices, tidy_returns
from priorfolio.risk.estimate import estimate_risk
from tests.history.helpers import prepared, said

PANELS = {
    "stocks/us20.csv.gz": ("prices", 252),
    "stocks/sp500_index.csv.gz": ("prices", 252),
    "stocks/factor_etfs.csv.gz": ("prices", 252),
    "stocks/late_listings.csv.gz": ("prices", 252),
    "multi/asset_classes.csv": ("prices", 12),
    "multi/country_etfs.csv.gz": ("prices", 252),
    "forecasts/closes.csv": ("prices", 252),
    "stocks/weekly_returns.csv.gz": ("returns", 52),
    "french/ind30_returns.csv": ("returns", 12),
    "french/factors_monthly.csv": ("returns", 12),
    "french/factors_daily.csv.gz": ("returns", 252),
    "funds/edhec.csv": ("returns", 12),
    "funds/managers.csv": ("returns", 12),
    "funds/trend.csv": ("returns", 12),
}


@cache
def read(path):
    return pd.read_csv(path, index_col=0, parse_dates=True)


@pytest.mark.parametrize("file", PANELS)
def test_panels_give_sensible_risk(market_data, file):
    frame, (kind, per_year) = read(market_data / file), PANELS[file]
    tidy = (tidy_prices if kind == "prices" else tidy_returns)(Table(frame, file))
    np.testing.assert_array_equal(tidy.frame, frame)
    for day in frame.index[np.linspace(len(frame) // 5, len(frame) - 1, 6).astype(int)]:
        names = frame.columns[(frame[:day].count() > 13) & (frame.columns != "PAK")]
        history = prepared(frame, kind, names=names, as_of=day, adjusted=True)
        returns = history.returns
        assert "stale" not in said(history)
        if day.year > 1958:  # the New York exchange opened on Saturdays until 1952
            assert returns.periods_per_year == pytest.approx(per_year, rel=0.03)
        risk = estimate_risk(returns, "auto", np.zeros(len(names), bool), names).covariance
        own = np.nanvar(returns.values, axis=0, ddof=1) * returns.periods_per_year
        # A fund listed after 2008 is rightly given more risk than its own calm years show.
        assert (risk.diagonal >= 0.5 * own - 1e-20).all()
        assert (risk.diagonal <= 4 * own).all()
        assert np.linalg.eigvalsh(risk.dense())[0] > -1e-15


@pytest.mark.parametrize(
    ("file", "day"),
    [
        ("stocks/us20.csv.gz", "2009-12-31"),
        ("stocks/us20.csv.gz", "2022-12-31"),
        ("multi/asset_classes.csv", "1988-12-31"),
        ("multi/asset_classes.csv", "2009-12-31"),
        ("multi/country_etfs.csv.gz", "2009-12-31"),
    ],
)
def test_crashes_pass_without_a_setting(market_data, file, day):
    frame = read(market_data / file)
    history = prepared(frame, names=frame.columns[frame[:day].count() > 13], as_of=day)
    assert np.nanmin(history.returns.values) < -0.15


def test_apple_in_2000_has_a_way_through(market_data):
    frame = read(market_data / "stocks/us20.csv.gz")
    with pytest.raises(InputError, match=r"splits: AAPL -51.8% on 2000-09-29\."):
        prepared(frame, as_of="2003-12-31")
    history = prepared(frame, as_of="2003-12-31", splits={"AAPL": {date(2000, 9, 29): 1}})
    assert history.returns.values.min() == pytest.approx(-0.518, abs=1e-3)


@pytest.mark.parametrize("adjusted", [False, True])
def test_junk_is_named_inside_the_window(market_data, adjusted):
    frame = read(market_data / "multi/country_etfs.csv.gz")
    with pytest.raises(InputError, match="(?s)PAK .* on 2015-04-23.*starts = { PAK = 2015-04-23 }"):
        prepared(frame, adjusted=adjusted)
    for way_through in ({"starts": {"PAK": date(2015, 4, 23)}}, {"window": 4}):
        assert np.nanmax(prepared(frame, adjusted=adjusted, **way_through).returns.values) < 0.2
