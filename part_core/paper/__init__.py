"""The PART paper's network, retrieval and optimiser, on plain arrays."""
