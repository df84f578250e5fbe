"""Beliefs about expected returns before any view."""
