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

LEAST_BATCH = 8
"""Problems. Fewer do not fill a vector."""

LEAST_BATCHED_VALUES, LEAST_BATCHED_OPS = 4, 32
"""The tensors that make an axis a batch, and the ops run in a row that make it worth a rewrite."""

MOST_PROBLEM_ELEMENTS = 2048
"""Of one problem in one tensor. A vector of such problems still fits the second cache a few times."""

MOST_PROBLEM_PRODUCTS, MOST_SHARED_PRODUCTS = 1 << 15, 1 << 12
"""Multiply-adds of one problem in one op. If all share a factor, an ordinary register tile wins sooner."""

MOST_TILE_STATE_BYTES = 8 << 20
"""What the loops of one tile may carry, since that is in each thread's scratch."""

SPARSE_ACCESS = 4
"""A slice or update touches a tensor sparsely if that has this many times its elements."""

SHORT_ROW = 32
"""Elements. A shorter row wastes a good part of its last vector."""

LIKELY_TRIPS = 8
"""What a loop's body counts for."""

AWKWARD_CYCLES, TRANSPOSING_CYCLES = 8, 8
"""What a vector of elements costs extra in an op that breaks up short rows, and to copy into or out of a tile."""

LEAST_GAIN = 0.1
"""The part of their time that ops must stand to save."""

LEAST_THREADED_CYCLES = 24_000
"""Less work does not make up for sending its tensors to other cores and back."""

VECTORS_UNDER_WAY = 8
"""Independent vectors in an op, which hide the latency of each other and the cost of a call."""
