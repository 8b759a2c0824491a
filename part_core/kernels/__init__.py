"""The hot loops, each written once, and the devices that run them. block.py says how to add one."""
