import pytest
from threadpoolctl import threadpool_info

import priorfolio as pf
from tests.worlds import world


def test_thread_settings_are_left_as_they_were_found():
    market = world()
    market.allocate()
    before = threadpool_info()

    assert not market.allocate(["XOM returns 9%"], resamples=2).attribution.empty
    with pytest.raises(pf.InputError):
        market.allocate(["Nobody returns 9%"])

    assert threadpool_info() == before
