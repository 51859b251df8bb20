"""The one generator behind matrix products and convolutions.

`problem` sorts a stage's axes into batch, rows and columns. `plan` picks a register tile and blocks for the machine.
`slabs` cuts a long sum. `panels` says where the columns are found, and `packing` copies them through their indexing.
`tile` multiplies rows, read in place, by a panel. `loops` puts it all together, and runs the rest of the stage on each
tile as it is finished.
"""

from comp_codegen.contraction.loops import emit
from comp_codegen.contraction.problem import row_axes

__all__ = ["emit", "row_axes"]
