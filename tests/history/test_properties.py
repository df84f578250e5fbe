"""What must hold for any table, however spoilt."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from priorfolio.core.errors import InputError
from priorfolio.core.table import Table
from priorfolio.history.tidy import tidy_prices, tidy_returns
from priorfolio.risk.estimate import METHODS, estimate_risk
from tests.history.helpers import prepared, returns_of, walk

JUNK = [np.nan, 0.0, -1.0, 1.0, np.inf, -np.inf, 1e-300, 1e300, 50.0]


@st.composite
def histories(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    rows, assets = draw(st.sampled_from([1, 2, 14, 40, 90, 90])), draw(st.integers(1, 6))
    dates = pd.date_range(
        "2010-01-01", periods=rows, freq=draw(st.sampled_from(["D", "B", "W", "ME"]))
    )
    kind = draw(st.sampled_from(["prices", "returns"]))
    frame = walk(dates, "ABCDEF"[:assets], seed=rng.integers(1000))
    frame = frame if kind == "prices" else returns_of(frame).reindex(dates)
    values, kept = frame.to_numpy(copy=True), np.ones(rows, bool)
    faults = st.sampled_from(
        ["blank", "late", "ended", "holes", "flat", "twin", "rows", "junk", "scale"]
    )
    for fault in draw(st.lists(faults, max_size=4)):
        column, row = values[:, rng.integers(assets)], rng.integers(rows)
        span = slice(row, row + rng.integers(1, 30))
        if fault == "junk":
            column[row] = rng.choice(JUNK)
        elif fault == "flat":
            column[span] = column[row] if kind == "prices" else 0
        elif fault == "twin":
            column[:] = values[:, 0]
        elif fault == "rows":
            kept[span] = False
        elif fault == "scale":
            column[:row] *= rng.choice([2, 0.01, 100])
        else:
            blank = {"late": slice(row), "ended": slice(row, None), "holes": rng.random(rows) < 0.1}
            column[blank.get(fault, span)] = np.nan
    return pd.DataFrame(values, dates, frame.columns)[kept], kind, rng


def outcome(frame, kind, method="auto", **keywords):
    """The history and its covariance; None if it is refused."""
    try:
        history = prepared(frame, kind, **keywords)
        count = history.returns.values.shape[1]
        risk = estimate_risk(history.returns, method, np.zeros(count, bool), range(count))
    except InputError:
        return None
    return history, risk.covariance.dense()


@settings(max_examples=200)
@given(histories(), st.sampled_from(METHODS))
def test_a_valid_covariance_or_an_input_error(case, method):
    frame, kind, _ = case
    before = frame.copy()
    if found := outcome(frame, kind, method):
        covariance = found[1]
        assert_array_equal(covariance, covariance.T)
        assert np.linalg.eigvalsh(covariance)[0] >= -1e-12 * covariance.trace()
    pd.testing.assert_frame_equal(frame, before)


@settings(max_examples=120)
@given(histories(), st.sampled_from(METHODS))
def test_order_changes_nothing(case, method):
    frame, kind, rng = case
    order = rng.permutation(frame.shape[1])
    straight = outcome(frame, kind, method)
    shuffled = outcome(frame.iloc[rng.permutation(len(frame)), order], kind, method)
    assert (straight is None) == (shuffled is None)
    if straight:
        assert_array_equal(shuffled[0].returns.values, straight[0].returns.values[:, order])
        assert_allclose(
            shuffled[1], straight[1][np.ix_(order, order)], atol=1e-7 * straight[1].max()
        )


@given(histories())
def test_the_future_changes_nothing(case):
    past, kind, rng = case
    day = past.index.max() if len(past) else pd.Timestamp("2010-01-01")
    dates = day + pd.to_timedelta(rng.integers(1, 9, 20), unit="D")
    future = pd.DataFrame(rng.choice(JUNK, (20, past.shape[1])), dates, past.columns).astype(object)
    future.iloc[3, 0] = "text"
    alone = outcome(past, kind, as_of=day)
    joined = outcome(pd.concat([past.astype(object), future]), kind, as_of=day)
    assert (alone is None) == (joined is None)
    if alone:
        assert_array_equal(joined[0].returns.values, alone[0].returns.values)
        assert (joined[0].notices, joined[0].ended) == (alone[0].notices, alone[0].ended)


CELLS = st.one_of(
    st.none(), st.floats(), st.integers(), st.text(max_size=4), st.dates(), st.booleans()
)


@given(st.lists(st.tuples(st.one_of(st.dates(), CELLS), CELLS, CELLS), max_size=5), st.booleans())
def test_tidy_gives_dated_floats_or_an_input_error(rows, indexed):
    frame = pd.DataFrame(rows, columns=["date", "A", "B"], dtype=object)
    for tidy in (tidy_prices, tidy_returns):
        try:
            found = tidy(Table(frame.set_index("date") if indexed else frame, "table")).frame
        except InputError:
            continue
        assert found.index.is_monotonic_increasing
        assert (found.dtypes == "float64").all()
