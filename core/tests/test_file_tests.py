"""The tools for testing must be able to fail."""

import numpy as np
import pytest

import comp
from comp.testing import assert_close, file_tests, filecheck

OUTPUT = "%0 = load %a\n%1 = add  %0, %0\n%2 = mul %1, %0\nreturn %2\n"


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("CHECK: load; CHECK: mul", "CHECK: mul; CHECK: load"),
        ("CHECK: load; CHECK-NEXT: add %0", "CHECK: load; CHECK-NEXT: mul"),
        ("CHECK: add; CHECK-SAME: , %0", "CHECK: add; CHECK-SAME: mul"),
        ("CHECK: add; CHECK-NOT: load", "CHECK: add; CHECK-NOT: return"),
        ("CHECK-NOT: mul; CHECK: add", "CHECK-NOT: add; CHECK: mul"),
        ("CHECK-DAG: mul; CHECK-DAG: add; CHECK: return", "CHECK-DAG: mul; CHECK-DAG: load; CHECK: add"),
        ("CHECK-DAG: =; CHECK-DAG: =", "CHECK-DAG: add; CHECK-DAG: add"),
        ("CHECK-COUNT-3: =", "CHECK-COUNT-4: ="),
        ("CHECK: [[X:%[0-9]+]] = add; CHECK: mul [[X]]", "CHECK: [[X:%[0-9]+]] = load; CHECK: mul [[X]]"),
        ("CHECK: add [[X:%.]], [[X]]", "CHECK: mul [[X:%.]], [[X]]"),
        ("CHECK: {{l.{2}d}} %a", "CHECK: l..d"),
        ("CHECK-LABEL: return", "CHECK-NXET: return"),
        ("CHECK-LABEL: %0 =; CHECK: add; CHECK-LABEL: %2", "CHECK-LABEL: load; CHECK: mul; CHECK-LABEL: %0"),
        ("CHECK-DAG: add; CHECK-LABEL: %2 =", "CHECK-DAG: mul; CHECK-LABEL: %1"),
        ("CHECK-LABEL: load; CHECK-NOT: return; CHECK-LABEL: mul", "CHECK-NOT: add; CHECK-LABEL: mul"),
        ("CHECK-LABEL: add; CHECK-NEXT: mul", "CHECK-LABEL: [[X:%.]] = add"),
    ],
)
def test_directives(holds, fails):
    filecheck(OUTPUT, "// " + holds.replace("; ", "\n// "))
    with pytest.raises(AssertionError):
        filecheck(OUTPUT, "// " + fails.replace("; ", "\n// "))


def test_pieces_keep_their_lines_and_expect_their_errors(tmp_path):
    pieces = [
        "// RUN: comp opt --passes cse\n// CHECK: module @a\nmodule @a {}",
        "// expected-error @+1 {{no.op}}\nno.op",
        "// CHECK: module @a\nmodule @b {}",
        "// expected-error @+1 {{no.op}}\n\nno.op",
        "no.op // expected-error {{something else}}",
        "module {} // expected-error {{no.op}}",
        "no.op",
    ]
    (tmp_path / "t.mlir").write_text("\n// -----\n".join(pieces))
    checked, expected, *wrong, unexpected = file_tests(tmp_path / "t.mlir")
    checked.run()
    expected.run()
    for test in wrong:
        with pytest.raises(AssertionError):
            test.run()
    with pytest.raises(comp.Error, match=r"t\.mlir:19:1"):
        unexpected.run()


def test_assert_close():
    x = np.float32([1, np.nan, np.inf, 0])
    assert_close(x + np.float32(1e-6), x)
    for other in (np.float32([1.001, np.nan, np.inf, 0]), np.nan_to_num(x), x.astype("f8"), x[:2], (x, x)):
        with pytest.raises(AssertionError):
            assert_close(other, x)
    with pytest.raises(AssertionError, match=r"at \[1\], 1000000 against 1000001"):
        assert_close(np.int32([0, 10**6]), np.int32([0, 10**6 + 1]))
