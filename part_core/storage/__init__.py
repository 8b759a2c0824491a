"""Atomic writes, and the caches on disk."""
