"""What is worth saying about views that can be used as they are."""

import numpy as np

from priorfolio.core.belief import Belief
from priorfolio.core.covariance import cholesky
from priorfolio.core.errors import listed
from priorfolio.core.units import percent
from priorfolio.core.views import Views

_FAR = 3.0  # standard deviations of the prior


def view_warnings(views: Views, prior: Belief) -> list[str]:
    if not len(views):
        return []
    _, joint = prior.pick_covariances(views.picks)
    expected = views.picks @ prior.mean
    surprise = views.targets - expected
    notices = []
    if far := [
        f'"{views.names[k]}" is {percent(abs(surprise[k]))} a year from the prior'
        for k in (surprise**2 > _FAR**2 * joint.diagonal()).nonzero()[0].tolist()
    ]:
        notices.append(
            f"Far from the prior (over {_FAR:g} of its standard deviations), so check the "
            f"units: {listed(far, most=8)}."
        )
    if cholesky(joint) is None:  # some views are combinations of others
        picks = views.picks[:, views.picks.any(axis=0)]
        misfit = np.abs(picks @ np.linalg.lstsq(picks, surprise)[0] - surprise)
        if clashing := [f'"{views.names[k]}"' for k in (misfit > 1e-6).nonzero()[0].tolist()]:
            notices.append(
                f"These views conflict, and are blended by confidence: {listed(clashing, most=8)}."
            )
    return notices
