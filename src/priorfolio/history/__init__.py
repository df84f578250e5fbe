"""Checks on dated market data, and its conversion to returns."""
