from comp.ir import Attr, Dialect, Op, Operand, Result, TensorType, f32

grid = Dialect("grid", "Stencils on a grid whose edges wrap around.")


class GridOp(Op):
    source: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        type = self.source.type
        if type.rank != 2 or not type.is_static or not type.size or type.element is not f32:
            raise self.error(f"needs a static matrix of f32 that is not empty, got {type}")
        self.expect_result(type)


@grid.op("roll", pure=True)
class Roll(GridOp):
    """Each cell moves down by `rows` and right by `columns`."""

    rows: Attr[int]
    columns: Attr[int]
    syntax = "$source by $rows, $columns : $type"


@grid.op("neighbours", pure=True)
class Neighbours(GridOp):
    """The sum of the four cells beside each cell."""

    syntax = "$source : $type"
