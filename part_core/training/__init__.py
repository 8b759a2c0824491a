"""Training and evaluation of the network. Inference never imports this package."""
