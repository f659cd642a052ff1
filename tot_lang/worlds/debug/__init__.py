"""Debugging by experiment: each suspect or patch is tried with the user's tests, on a copy of the project."""
