"""From a mean, a covariance and a mandate to weights."""
