"""A channel over MPI: each device of a sharded program is a process, perhaps on another machine."""
