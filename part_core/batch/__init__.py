"""Many targets against one library: in this process, in local ones, or on a Dask cluster."""
