"""Files in and files out: shapes are read here, and results written."""
