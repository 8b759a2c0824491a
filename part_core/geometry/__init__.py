"""Geometry that knows nothing of parts, targets or devices."""
