"""Splits, bad ticks, and stale or ended assets."""

import tomllib
from datetime import date

import numpy as np
import pytest
from numpy.testing import assert_allclose

from priorfolio.core.errors import InputError
from tests.history.helpers import daily, monthly, prepared, returns_of, said


def pasted(error):
    return [tomllib.loads(line) for line in error.hint.splitlines() if line.startswith(" ")]


@pytest.mark.parametrize("ratio", [1.5, 2, 3, 10, 20, 0.5, 0.125])
def test_splits_are_named_at_once_with_their_ratios(ratio):
    true = daily(names=["BRK.B", "Gold Miners", "C", "D"])
    prices = true.copy()
    prices.iloc[:100, 0] *= ratio
    prices.iloc[:200, 1] *= 2
    with pytest.raises(InputError, match="BRK.B .* Gold Miners") as caught:
        prepared(prices)
    history = prepared(prices, **pasted(caught.value)[0])
    assert_allclose(history.returns.values, returns_of(true), atol=1e-14)
    assert_allclose(history.last_prices, true.iloc[-1])


def test_a_wrong_ratio_is_corrected():
    prices = daily()
    prices.iloc[:100, 0] *= 4
    day = prices.index[100].date()
    with pytest.raises(InputError) as caught:
        prepared(prices, splits={"A": {day: 2}})
    assert pasted(caught.value)[0] == {"splits": {"A": {str(day): 4}}}


def test_a_crash_is_no_split_but_does_not_hide_one():
    prices = daily(names="ABCDEF", step=0.02).assign(Bonds=daily(step=0.002, seed=1).A)
    prices.iloc[150:, :6] *= [0.56, 0.8, 0.75, 0.82, 0.78, 0.8]
    assert "taken as real" in said(prepared(prices))
    prices.iloc[150:, 6] /= 2
    with pytest.raises(InputError, match="splits: Bonds -49.9%"):
        prepared(prices)


@pytest.mark.parametrize(
    ("rows", "factor"), [(slice(100, 101), 5), (slice(100), 100), (slice(100), 0.01)]
)
def test_impossible_moves_are_refused_even_when_adjusted(rows, factor):
    prices = daily()
    prices.iloc[rows, 1] *= factor
    for frame, kind in ((prices, "prices"), (returns_of(prices), "returns")):
        with pytest.raises(InputError, match="No market makes these moves: B") as caught:
            prepared(frame, kind, adjusted=True)
        assert (
            np.nanmax(np.abs(prepared(frame, kind, **pasted(caught.value)[0]).returns.values)) < 0.1
        )
        assert np.abs(prepared(frame, kind, **pasted(caught.value)[2]).returns.values).max() > 0.9


def test_a_last_price_in_pounds_after_pence():
    prices = daily()
    prices.iloc[-1, 0] /= 100
    with pytest.raises(InputError, match="No market makes these moves: A -99"):
        prepared(prices, adjusted=True)


def test_a_split_and_a_short_history_are_reported_together():
    prices = daily()
    prices.iloc[:100, 0] *= 2
    prices.iloc[:-5, 1] = np.nan
    with pytest.raises(InputError, match="(?s)splits: A.*B has 4"):
        prepared(prices)


@pytest.mark.parametrize("rows", [slice(0, 80), slice(100, 130), slice(285, 300)])
def test_carried_prices_are_missing_not_zero(rows):
    prices = daily()
    prices.iloc[rows, 0] = prices.iloc[rows.start, 0]
    history = prepared(prices)
    known = ~np.isnan(history.returns.values[:, 0])
    assert not known[rows.start : rows.stop].any()
    assert_allclose(history.returns.values[known], returns_of(daily())[known])
    assert history.ended == ({0: prices.index[285]} if rows.stop == 300 else {})


def test_a_nearly_frozen_price_never_passes_as_riskless():
    prices = monthly()
    prices.iloc[1:, 0] = prices.iloc[1, 0]
    with pytest.raises(InputError, match="A has 1"):
        prepared(prices)
    with pytest.raises(InputError, match='(?s)A did not move.*"cash"'):
        prepared(monthly().assign(A=10.0))


def test_rounded_prices_are_not_stale():
    prices = daily(600)
    prices["A"] = (prices.A / 400).round(2)
    prices["B"] = (91 + np.minimum(np.arange(600), 400) * 0.004).round(2)
    for day in prices.index[100::20]:
        history = prepared(prices, as_of=day)
        assert not history.ended
        assert not np.isnan(history.returns.values).any()


def test_a_fresh_price_after_a_gap_has_not_ended():
    prices = monthly()
    prices.iloc[-3:-1, 0] = np.nan
    assert not prepared(prices).ended


def test_a_long_weekend_is_not_an_end():
    prices = daily()
    prices.iloc[-2:, 0] = np.nan
    history = prepared(prices)
    assert not history.ended
    assert history.last_prices[0] == prices.A.iloc[-3]
    assert "a few days old" in said(history)


def test_a_total_loss_is_an_end():
    returns = returns_of(monthly())
    returns.iloc[-1, 2] = -1
    assert prepared(returns, "returns").ended == {2: returns.index[-1]}


def test_starts_hides_junk():
    prices = monthly()
    prices.iloc[:10, 0] = 0
    history = prepared(prices, starts={"A": date(2019, 11, 1)})
    assert_allclose(history.returns.values[10:], returns_of(monthly())[10:])
    assert np.isnan(history.returns.values[:10, 0]).all()
