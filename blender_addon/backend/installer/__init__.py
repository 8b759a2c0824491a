"""Builds the backend, the worker's private environment, in a process of its own.

Blender's Python runs this package by itself, so it imports only the standard library and nothing above it.
"""
