import numpy as np
import pytest
from numpy.testing import assert_allclose

from priorfolio.core.errors import InputError
from priorfolio.trading.account import Account

TWO = {
    "names": ["A", "B"],
    "shares": [10, 0],
    "prices": [100, 50],
    "cash": 1000,
    "lots": [1, 1],
    "cost_rates": [0, 0],
}


def test_weights_are_shares_of_what_a_withdrawal_leaves():
    account = Account(**TWO | {"flow": -1500, "prices": [100, np.nan]})
    assert account.value == 500
    assert_allclose(account.weights, [2, 0])


def test_later_edits_to_the_inputs_do_not_reach_the_account():
    shares = np.array([10.0, 0.0])
    account = Account(**TWO | {"shares": shares})
    shares[0] = 99
    assert account.value == 2000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prices": [np.nan, 50]}, "no price for A.*\n.*never valued at zero"),
        ({"prices": [100, 0]}, "price of B"),
        ({"prices": [np.inf, -1]}, "price of A and B"),
        ({"shares": [np.nan, 0]}, "shares held of A"),
        ({"lots": [1, -1]}, "lot of B"),
        ({"cost_rates": [10, 0]}, "cost of trading A"),
        ({"names": ["A", "A"]}, "A more than once"),
        ({"names": []}, "no assets"),
        ({"lots": [1]}, "2 assets, but lots"),
        ({"cash": np.nan}, "cash is nan"),
        ({"min_trade": -1}, "min_trade"),
        ({"flow": -2500}, "withdrawal of 2,500.00 .* worth 2,000.00"),
        ({"flow": -2000}, "leaves nothing"),
        ({"cash": -1000}, "nothing to invest"),
        ({"lots": [1, -1], "min_trade": -1}, "2 problems"),
    ],
)
def test_an_impossible_account_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        Account(**TWO | change)
