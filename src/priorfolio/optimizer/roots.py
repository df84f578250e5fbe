"""The root of a rising function of a positive number, in few evaluations."""

import math
from collections.abc import Callable

_CLOSE = 1e-12


def find_root(gap: Callable[[float], float], guess: float, floor: float, ceiling: float) -> float:
    """Where `gap` is zero, or else the end of [floor, ceiling] nearest to that.

    `gap` should be about linear in the logarithm of its argument, with a slope near 1.
    Its last call is at the value returned.
    """
    bottom, top = math.log(floor), math.log(ceiling)
    low, high = -math.inf, math.inf
    here, before, gap_before = min(max(math.log(guess), bottom), top), math.nan, math.nan
    stride, older_stride = 1.0, math.inf
    for attempt in range(200):
        value = ceiling if here >= top else floor if here <= bottom else math.exp(here)
        gap_here = gap(value)
        low, high = (here, high) if gap_here < 0 else (low, here)
        if abs(gap_here) <= _CLOSE or low >= top or high <= bottom:
            break
        if high - low < 1e-14 * (1 + abs(here)):
            if gap_here < 0:  # end on the side where a cap holds
                break
            here = low
            continue
        slope = (gap_here - gap_before) / (here - before) if attempt and here != before else 1.0
        step = -gap_here / slope if slope > 0 else math.copysign(math.inf, -gap_here)
        before, gap_before = here, gap_here
        if math.isinf(high - low):
            # Not yet bracketed. A gap that fades toward a limit needs ever longer strides.
            reach = 2.0 ** min(attempt + 1, 6)
            length = min(max(abs(step), 2 * stride if attempt > 5 else 1e-14), reach)
            here = min(max(here + math.copysign(length, step), bottom), top)
        elif low < here + step < high and abs(step) < 0.5 * older_stride:
            here += step
        else:
            here = (low + high) / 2
        stride, older_stride = abs(here - before), stride if attempt else math.inf
    return value
