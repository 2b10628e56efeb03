"""A store too large for one process, shared out by scope among Dask workers that run the same engine."""
