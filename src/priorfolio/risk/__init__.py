"""Estimators of the covariance of returns."""
