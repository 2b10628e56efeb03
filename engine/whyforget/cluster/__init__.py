"""A store too large for one process: read for one user, or shared out by user among Dask workers."""

__all__ = ["partitions", "plans", "reader", "workers"]
