"""Exact copies of parts in a mesh. `propose.exact` has the order of the steps."""
