"""The one cost model. Every tuning number of fusion and scheduling stands here, with its unit and its reason.

A *cycle* is the time of one simple vector instruction. Only ratios of costs decide anything; `benchmarks/costs.py`
compares the predictions with measured times.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from comp.ir import Op
from comp_affine.machine import ATTRIBUTE, CACHE_LINE, Machine

_GENERIC = Machine("x86_64-unknown-linux-gnu", "x86-64-v4", (), 64, 32, True, 32 << 10, 1 << 20)

_OP_CYCLES = {
    **dict.fromkeys(("divf", "sqrt", "rsqrt", "round"), 6),  # one slow instruction, or a few quick ones
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "tanh", "erf", "erfc"), 16),
    **dict.fromkeys(("sin", "cos", "tan", "atan", "atan2", "cbrt", "powf", "remf", "ipowi"), 40),
    **dict.fromkeys(("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"), 40),  # lane by lane
    "bitcast": 0,
}


def op_cycles(op: Op) -> int:
    """About how long an elementwise op takes on one vector."""
    return op.attrs.get("cycles") or _OP_CYCLES.get(op.op_name.partition(".")[2], 1)


@dataclass(frozen=True)
class CostModel:
    """Numbers that hold for all CPUs are attributes of the class. Those that follow the machine are computed."""

    machine: Machine

    # Instructions

    spill_cycles = 4  # to store a vector and load it again, which is what recomputing a value must beat
    scalar_access_cycles = 0.5  # two load ports, and a broadcast is free
    shuffle_cycles = 2  # for each vector's worth of memory that strided or reversed lanes are picked from
    widest_step = 4  # elements between lanes; beyond it the loads and shuffles cost more than a gather
    gather_lane_cycles = 1.5
    lane_division_cycles = 8  # for an index that does not step evenly from lane to lane
    serial_step_cycles = 2  # the wait for the step before, in a reduction on scalars
    horizontal_cycles = 12  # to fold the lanes of an accumulator
    accumulators_in_flight = 8  # two multipliers, each four cycles deep

    # Memory

    cache_bytes_per_cycle = 32  # from the second cache
    memory_bytes_per_cycle = 4  # for one core, from beyond the second cache
    miss_cycles = 100  # the wait for memory at the start of each separate run of addresses
    exposed_miss_share = 0.12  # of that wait, which remains when prefetching has arithmetic to hide behind
    least_run_elements = 32  # side by side in memory; shorter runs waste vectors and cache lines
    least_owned_bytes = 1024  # threads that write shorter pieces of one row fight over its cache lines
    short_row_elements = 4  # vectors cannot run along such a row
    many_rows = 64  # with this many short rows ...
    many_reads = 16  # ... each read this often, a transposed copy pays
    most_streams = 4  # runs of addresses that a core reads side by side; memory delivers no faster for more
    most_streamed_cycles = 4  # for a vector; with more arithmetic, one stream keeps up
    least_streamed_rows = 32  # fewer are better shared among threads
    turned_block_side = 64  # elements: a block and its transposed copy fit in the first cache

    # Threads

    thread_cycles = 12_000  # less work than this is done before a second thread could help
    task_cycles = 4000  # the least work for a task: claiming it then costs a few percent
    claim_cycles = 400  # to claim a task and find its place
    most_tasks = 256  # four for each of 64 cores, so that they finish together
    least_tasks = 8  # that fusing may leave of work which could have had more ...
    short_task_cycles = 100_000  # ... unless each is this short
    straggling_share = 0.25  # of a task, by which the last thread ends after the others
    more_tasks_margin = 1.005  # smaller tasks must be this much faster: the model leaves out some of what they cost
    cold_cycles = 20  # a kernel of less work is not worth compiling well ...
    most_cold_share = 0.001  # ... nor are kernels that add up to this share of a call; they then take ten times as long

    # Code size, which is compile time

    unrolled_reduction = 4  # elements; such a reduction is straight code, and fuses like an elementwise op
    most_stage_ops = 400  # also bounds how deep the emitter recurses
    view_ops = 2  # the index arithmetic of a view ...
    guard_ops = 7  # ... and the masks or branches of its guards
    most_copies = 8  # of a value's code in the kernels that read it
    most_fused_contractions = 4
    unrolled_body_ops = 96  # in a loop that takes several vectors at once
    unrolled_chain_ops = 128  # the same, where they hide the latency of an elementary function
    most_vectors_at_once = 4  # enough to hide the latency of a sum
    most_summed_vectors = 8  # of a reduction down columns, which then reads longer pieces of each row
    least_chain_cycles = 16  # an elementary function waits for itself, so it too gains from several vectors ...
    least_chained_elements = 64  # ... in a row this long; in shorter ones, neighbouring rows overlap
    most_idle_share = 1 / 8  # of an axis, that the last of several vectors at once may run past
    least_turned_elements = 1 << 14  # fewer are gathered, which saves compiling a transposition
    least_turned_panel_elements = 2048  # the same for packing, which has no cheaper gather to fall back on
    new_tile_margin = 1.04  # a register tile that no other kernel uses must be this much faster

    # Reductions

    longest_run = 128  # steps of a float sum between two corrections, whose error is that many roundings at most
    longest_tile_run = 1024  # the same for a register tile, which is costlier to put away ...
    long_product = 1 << 14  # ... and a quarter of that for sums of more steps than this
    least_split_elements = 1 << 17  # a shorter reduction is over before its second kernel has paid off
    least_stored_term_cycles = 100  # the terms of a shorter one are computed apart from it, if they cost so much
    split_part_elements = 1 << 15  # of one part; enough parts for 64 cores need a long reduction anyway
    least_parts, most_parts = 16, 256
    most_split_results = 256  # more results are tasks enough
    most_split_product_results = 4096  # the same for a contraction, whose tasks are whole tiles
    most_untiled_results = 64  # of a product whose register tile matters less than threads
    least_split_scan = 1 << 19  # elements: a scan in parts reads them twice, and takes four kernels
    most_split_lines = 16  # of a scan; more are tasks enough

    # Scatters whose updates may collide

    update_cycles = 4  # to find and test one place, and to combine there
    update_block = 256  # whose addresses are computed together; a vector that was just stored is slow to read in parts
    updates_at_once = 4  # whose addresses are loaded first: a load may have to wait for the stores before it
    most_private_copies = 64  # of the bins, one for each part of the updates
    most_private_bytes = 1 << 20  # of one copy, which should stay in a core's own cache
    most_copying_share = 0.3  # of the updates' time, that clearing and adding up the copies may take

    # Factorisations and solves

    matrix_step_cycles = 2  # for a multiply-add with its loads
    most_unrolled_matrix_steps = 160  # straight code for more takes long to compile, and runs out of registers
    least_panel_rows = 48  # of a triangle; with fewer, a register tile has too little to sum

    # Contractions

    least_contraction = 4096  # multiply-adds; fewer do not pay for a call and a packed panel
    least_packed_weights = 1024  # elements; fewer take no room worth saving
    least_narrowed_weights = 1 << 16  # of f32, that are looked at for whether 16 bits hold them ...
    most_narrowing_rows = 16  # ... if no more rows than this may meet them; with many, widening only costs
    least_skipping_panels = 4  # that share the cost of listing the steps whose rows are not all zero
    least_skipping_steps = 32  # of a sum
    most_listed_elements = 1 << 22  # of rows whose lists a thread keeps; they take a third as much room
    most_live_sixteenths = 14  # of its steps; with more, going by that list is slower than taking them all
    least_edge_saving = 0.03  # of a product's time, for which its last few rows get a register tile of their own
    least_streamed_elements = 1 << 18  # a smaller matrix stays in cache, so a vector may read it in any order
    least_layered_elements = 1 << 19  # of a matrix that few rows meet, from which threads share out its rows ...
    layer_steps = 48  # ... so many each, for each of the few: the partial sums are then a small share of the traffic
    least_streamed_row = 256  # elements
    most_tile_rows = 8  # each takes an address register
    most_tile_vectors = 4
    shared_tile_rows = 24  # a multiple of every usual height of a register tile
    tile_load_cycles = 1.2  # for each row or vector, where loads rather than multiplications set the pace
    tile_row_cycles, tile_vector_cycles, tile_step_cycles = 0.1, 0.5, 0.5  # beside those: the panel is in L2
    unpacking_cycles = 0.5  # for an op beside the multiplications, which other units than theirs can take
    weight_fetch_rows = 14  # fetching a weight from memory holds a product up as long as so many more rows would
    transform_cycles = 16  # for each vector that a step of Winograd's transforms writes
    winograd_margin = 1.2  # it must save this much to be worth its memory and its error
    tile_call_cycles = 40
    accumulator_cycles = 3  # to start one and to put it away
    pack_cycles = {"dense": 2, "turned": 8, "gathered": 32}  # for one vector of a panel
    strided_panel_cycles = 1  # for each vector that is read in place: its rows compete for a few cache sets
    strided_row_cycles = 0.3  # for each element of rows that do not lie along the sum
    turned_result_cycles = 0.5  # for each element of a result that must be transposed afterwards
    least_block_bytes = 256  # of columns; the rows are read again for each block
    least_ready_block_bytes = 128  # the same where they lie packed: the next block is fetched while this one is in use
    tall_ratio = 4  # rows to columns, from which each row is best read and written once
    most_waiting_rows = 512  # whose tiles wait in the second cache between slabs
    most_rows_per_panel = 256  # whose starts are kept while one panel meets them all
    stream_bytes = 6144  # the widest slab that is read in place: its tiles wait in the first cache
    stream_steps = 8, 64  # its least and greatest height: thin suits memory, tall spreads the cost of resuming
    stream_steps_per_row = 4  # between the two
    least_streamed_panels = 4  # a narrower matrix comes nearly in order anyway
    most_prefetch_shares = 16  # row tiles that each fetch a part of the next panel
    least_unaided_bytes = 16 << 10  # in a panel's streams, which the CPU then follows faster than a prefetch leads it
    most_fetched_row_ratio = 2  # of the distance between rows to what is read of each, if the gaps are fetched too
    prefetched_steps = 12  # how far ahead in its own panel an unrolled loop fetches
    unrolled_steps = 4  # with few registers a step is so short that the loop's own instructions would crowd it out

    # Loops

    launch_cycles = 300  # the least that a round of a loop on the host takes
    likely_trips = 8  # of a loop whose count is not known
    most_held_elements = 64  # of a tensor that scalar code keeps in registers, or on its stack
    scalar_slowdown = 4  # how much longer than vector code a scalar body may take: launches and memory make up for it
    most_scalar_ops = 4000  # in one kernel; LLVM's time grows faster beyond
    most_unrolled_trips, most_unrolled_ops = 8, 800  # of a loop that becomes straight code, before anything folds
    least_unrolled_elements = 1 << 14  # such state leaves the first cache between rounds, so fusing them pays
    least_folded_share = 1 / 3  # of a body's ops, that must fold away for unrolling to pay on smaller state
    least_formula_ops = 32  # fewer are not worth a call for each vector
    least_skipped_cycles = 32  # of one side of a select in a formula; a mispredicted branch takes about as long
    most_tiny_elements = 4  # in the tensors of an op that may share a scalar kernel with unrelated ones
    least_row_ops, most_row_ops = (
        16,
        600,
    )  # in such a kernel; fewer fuse as well, and more keep LLVM to one thread
    least_called_cycles = 16  # of an elementary function that may be a subroutine ...
    most_copied_cycles = 200  # ... and is one, if its copies in one kernel would add up to more
    least_joined_launches = 3  # in a row; joining fewer saves less than the launch that is left
    most_joined_launches = 4000  # in one kernel, on whose stack their arguments lie
    most_joined_scratch_bytes = 32 << 20  # for each thread; beyond it the host's buffers are the better home
    most_moved_bytes = 64 << 10  # that a joined kernel may copy in a round, where the host would pass a reference
    least_tied_bytes = 1 << 10  # a smaller tensor is copied sooner than the host hands over its buffer

    # Batches of small problems

    least_batch = 8  # problems; fewer do not fill a vector
    least_batched_values, least_batched_ops = 4, 32  # tensors that make an axis a batch; ops that are worth a rewrite
    most_problem_elements = 2048  # in one tensor; a vector of such problems still fits the second cache a few times
    most_problem_products = 1 << 15  # multiply-adds in one op; more fill a register tile of their own ...
    most_shared_products = 1 << 12  # ... and sooner if all problems share a factor
    most_tile_state_bytes = 8 << 20  # that the loops of one tile carry, in each thread's scratch
    sparse_ratio = 4  # a slice or update touches a tensor sparsely if that has this many times its elements
    awkward_row_cycles = 3  # extra for each short row that an op breaks up: masks, shuffles or gathers
    least_loop_gain = 0.1  # of its time, that a loop must stand to save ...
    least_row_gain = 0.5  # ... and ops in no loop, which then no longer fuse with their neighbours
    least_tiled_cycles = 24_000  # less work does not make up for sending its tensors to other cores and back

    @staticmethod
    def of(op: Op) -> CostModel:
        """For the machine that is stamped around an op, or for a usual one if none is yet."""
        holder: Op | None = op
        while holder is not None and ATTRIBUTE not in holder.attrs:
            holder = holder.parent_op
        return _model(_GENERIC if holder is None else Machine.of(holder))

    @staticmethod
    def planning_for(op: Op) -> CostModel:
        """For the machine that must be stamped around an op by now."""
        return _model(Machine.of(op))

    def lanes(self, element_bytes: int = 4) -> int:
        return self.machine.vector_bytes // element_bytes

    @property
    def l1_room(self) -> int:
        """Bytes that can be counted on to stay in the first cache, beside what streams through it."""
        return self.machine.l1_bytes // 2

    @property
    def l2_room(self) -> int:
        return self.machine.l2_bytes // 2

    @property
    def least_prefetched_bytes(self) -> int:
        """Smaller columns are probably still in the second cache."""
        return self.machine.l2_bytes // 8

    def fused_room(self, held_bytes: int) -> int:
        """What a tile of fused stages may take. The third cache still beats sending a huge tensor to memory."""
        room = max(self.l2_room, 512 << 10)
        return room * 8 if held_bytes > 64 * room else room

    def access_cycles(self, step: int | None, lanes: int) -> float:
        """To load or store a vector whose lanes lie `step` elements apart; None is for no fixed step."""
        if step is None or not -1 <= step <= self.widest_step:
            return self.gather_lane_cycles * lanes
        return self.scalar_access_cycles if step == 0 else 1 if step == 1 else self.shuffle_cycles * abs(step)

    def index_cycles(self, step: int | None) -> float:
        """To compute an index in each lane."""
        return self.lane_division_cycles if step is None else step != 0

    def traffic_cycles(self, bytes: int) -> float:
        """To read or write so many bytes once, on one core."""
        return bytes / (self.cache_bytes_per_cycle if bytes <= self.machine.l2_bytes else self.memory_bytes_per_cycle)

    def tile_cycles(self, rows: int, vectors: int, each: float = 1) -> float:
        """One step of a register tile, whose micro-kernel takes `each` cycles for an accumulator."""
        busiest = max(rows * vectors * each, self.accumulators_in_flight, self.tile_load_cycles * (rows + vectors))
        return busiest + self.tile_row_cycles * rows + self.tile_vector_cycles * vectors + self.tile_step_cycles

    def convolution_cycles(self, size: int, batch: int, image: Sequence[int], inputs: int, outputs: int) -> float:
        """For a window of 3×3: directly if `size` is 0, or else by Winograd's tiles of that size."""
        places, lanes = batch * math.prod(image), self.lanes()
        if not size:
            return 9 * places * inputs * outputs / lanes
        tiles, span = batch * math.prod(-(-extent // size) for extent in image), size + 2
        products = span**2 * inputs * outputs * (tiles + self.weight_fetch_rows) / lanes
        moved = tiles * (span + size) * (span * inputs + size * outputs) + places * (inputs + outputs)
        return self.winograd_margin * (products + moved * self.transform_cycles / lanes) + self.short_task_cycles

    def call_cycles(self, accumulators: int) -> float:
        """To start a register tile and to put it away."""
        return self.tile_call_cycles + self.accumulator_cycles * accumulators

    def padded_row(self, elements: int, element_bytes: int) -> int:
        """Long rows start on cache lines, and never a multiple of 1 KiB apart, where they would share a few sets."""
        line = CACHE_LINE // element_bytes
        lines = math.ceil(elements / line)
        return elements if lines <= 8 else (lines + (lines % 16 == 0)) * line

    def tasks_for(self, cycles: float) -> float:
        """How many tasks to cut work into, whatever the number of threads."""
        return 1 if cycles < self.thread_cycles else min(self.most_tasks, cycles / self.task_cycles)

    def elapsed_cycles(self, tasks: int, each: float) -> float:
        """Until the machine's threads have done so many equal tasks."""
        threads = self.machine.threads
        return (math.ceil(tasks / threads) + self.straggling_share * (threads > 1)) * (each + self.claim_cycles)


_model = cache(CostModel)
