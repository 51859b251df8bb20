"""The numbers behind the decisions of the loop passes."""

MOST_JOINED_LAUNCHES = 4000
"""In one kernel. Their arguments lie on its stack."""

MOST_JOINED_SCRATCH_BYTES = 32 << 20
"""For each thread. Beyond this, the host's buffers are the better home."""

MOST_MOVED_BYTES = 64 << 10
"""What a joined kernel may copy to pass on a tensor, where the host would pass a reference for nothing."""

LEAST_TIED_BYTES = 1 << 10
"""A smaller tensor is copied inside a joined kernel, which is quicker than having the host hand over its buffer."""

LEAST_JOINED_LAUNCHES = 3
"""In a row, in a loop of the host. Joining fewer saves less than the launch that is left."""

MOST_UNROLLED_TRIPS, MOST_UNROLLED_OPS = 8, 800
"""Of a loop that becomes straight code; the ops are counted before any of them folds."""

LEAST_UNROLLED_ELEMENTS = 1 << 14
"""State of this size leaves the first cache between rounds, so that fusing them is worth a longer compile."""

LEAST_FOLDED_SHARE = 1 / 3
"""With smaller state, the part of a body's ops that must fold away for unrolling to pay."""

LEAST_HOT_ELEMENTS = 1 << 10
"""A few rounds on less, and in no other loop, take a microsecond: no way of compiling them is worth any time."""
