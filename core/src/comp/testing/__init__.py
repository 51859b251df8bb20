"""For the tests of plugins: file tests, and the comparison of targets.

With comp installed, pytest collects each `*.mlir` file that has a `// RUN:` line; see `comp.testing.files`.
"""

from comp.testing.compare import assert_close, compare_targets
from comp.testing.filecheck import filecheck
from comp.testing.files import FileTest, file_tests, run_comp

__all__ = ["FileTest", "assert_close", "compare_targets", "file_tests", "filecheck", "run_comp"]
