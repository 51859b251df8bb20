"""One whole compile: the Python API, the job that it makes, and the cache."""
