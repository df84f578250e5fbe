"""The user's own expected returns as the prior."""

from collections.abc import Hashable, Sequence

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError
from priorfolio.priors.basics import believed, per_asset, require_cash_rate
from priorfolio.risk.naming import named


def assumptions(
    expected_returns: Vector,
    risk: Covariance,
    cash_rate: float | None,
    tau: float,
    names: Sequence[Hashable] = (),
) -> Belief:
    """Annual arithmetic total returns less `cash_rate`, with uncertainty τΣ.

    A riskless asset earns the cash rate, whatever is given for it. `names` are for messages.
    """
    rate, risky = require_cash_rate(cash_rate), risk.diagonal > 0
    totals = per_asset(expected_returns, risk, "expected_return", blanks=True)
    for wrong, problem, hint in (
        (np.isnan(totals), "none is given for", "Give every risky asset one."),
        (np.abs(totals) >= 1, "100% a year or more for", 'Write 7% as "7%" or 0.07.'),
    ):
        if (wrong & risky).any():
            shown = named(wrong & risky, names)
            raise InputError(f"{problem} {shown}.", place="expected_return", hint=hint)
    return believed(np.where(risky, totals - rate, 0.0), risk, tau)
