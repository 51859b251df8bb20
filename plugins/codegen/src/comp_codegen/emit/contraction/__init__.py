"""The one generator behind matrix products and convolutions.

`panels` says where the columns are found, and `packing` copies them through their indexing. `tile` multiplies rows,
read in place, by a panel, and `zeros` lists the steps that it cannot leave out. `finishing` runs the rest of the stage
on each tile. `loops` puts it all together.
"""
