"""What makes an approximation one that an artist would keep."""
