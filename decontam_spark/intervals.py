"""A mean with its 95% interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_Z = 1.959963984540054
_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    count: int


def _wilson(share: float, count: int) -> Estimate:
    spread = _Z * _Z / count
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread * spread / 4) / (1 + spread)
    return Estimate(share, centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0, count)


def mean_interval(scores: Iterable[float]) -> Estimate | None:
    """Wilson's interval for scores of 0 and 1, otherwise a seeded percentile bootstrap. None without scores."""
    values = np.sort(np.fromiter(scores, np.float64))  # sorted, so that the order of rows cannot move the interval
    if not (count := len(values)):
        return None
    mean = float(values.mean())
    if np.isin(values, (0, 1)).all():
        return _wilson(mean, count)
    random = np.random.default_rng(0)
    means = [values[random.integers(count, size=count)].mean() for _ in range(_RESAMPLES)]
    low, high = np.quantile(means, (0.025, 0.975))
    return Estimate(mean, float(low), float(high), count)
