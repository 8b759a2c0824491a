"""Panels, operators and preferences."""
