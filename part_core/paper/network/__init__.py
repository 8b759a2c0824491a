"""The PART network (paper section 3.1) in plain torch, the same code on the CPU and on CUDA."""
