"""Jobs, the worker that runs them, and its installer."""
