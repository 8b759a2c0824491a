"""Rebuild a mesh or a point cloud from a library of parts."""
