"""Saved programs call the device by name and by position, so one of each format version must keep running."""

import platform
from pathlib import Path

import numpy as np

import comp

DATA = Path(__file__).with_name("data")


def test_version_1_still_runs():
    main = comp.load(DATA / f"cpu_kernels.{platform.machine()}.v1.comp")["main"]
    x = np.random.default_rng(0).standard_normal((2, 34), np.float32)
    z = x + 1j * x[::-1]
    ordered, positions, spectrum, filled, copied = main(x, z, np.int32(5))
    np.testing.assert_array_equal(ordered, np.sort(x))
    np.testing.assert_array_equal(positions, np.argsort(-x)[:, :3])
    np.testing.assert_allclose(spectrum, np.fft.fft(z), atol=1e-5)
    np.testing.assert_array_equal(filled, np.pad(x, [(5, 13), (0, 0)], constant_values=1))
    np.testing.assert_array_equal(copied, np.hstack([x[:, :5], ordered[:, :-4:-1], x[:, 8:]]))
