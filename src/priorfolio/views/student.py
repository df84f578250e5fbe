"""Black-Litterman when the overall level of risk is itself uncertain (Satchell and Scowcroft)."""

import math
from typing import NamedTuple

from priorfolio.core.belief import Update
from priorfolio.core.errors import InputError
from priorfolio.views.diagnostics import theil_statistic


class StudentPosterior(NamedTuple):
    scale: float  # κ: multiplies the posterior uncertainty M and the predictive covariance Σ + M
    degrees: float  # of the multivariate t that expected returns and returns then follow


def student_posterior(update: Update, degrees: float) -> StudentPosterior:
    """Surprising views raise risk, and unsurprising ones lower it; the mean is unchanged.

    `degrees` is the prior's degrees of freedom: above 2, and infinite for the normal model.
    """
    if not degrees > 2:
        raise InputError(
            f"{degrees:g} degrees of freedom leave returns without a variance.",
            place="student_t",
            hint="Give a number above 2, like 6.",
        )
    if math.isinf(degrees):
        return StudentPosterior(1.0, degrees)
    after = degrees + len(update.whiten)
    return StudentPosterior((degrees - 2 + theil_statistic(update)) / (after - 2), after)
