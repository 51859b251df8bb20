"""One self-contained HTML page of a compile: the IR after each pass, the time per pass, and the dispatch graph."""

from comp.report.recorder import Recorder

__all__ = ["Recorder"]
