"""Programs at sizes that reach each path of the code generator: their results, their schedules, and their bits."""
