"""Solvers that move posed parts onto the target."""
