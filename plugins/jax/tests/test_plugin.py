"""JAX picks its platform once, so each test here starts a process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("jax")

HERE = Path(__file__).parent


def python(*arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "XLA_"))}
    done = subprocess.run([sys.executable, *arguments], env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_all_of_jax_runs_on_comp():
    checks = sorted(map(str, HERE.glob("on_comp/check_*.py")))
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", *checks, JAX_PLATFORMS="comp", JAX_NUM_CPU_DEVICES="4")


def test_it_changes_and_imports_nothing_until_it_is_named():
    script = """
import sys, jax, jax.extend.backend as backend
print(repr(jax.devices()), list(backend.backends()), "comp" in sys.modules, "comp_jax._native" in sys.modules)
try:
    jax.devices("comp")
except RuntimeError as error:
    print("JAX_PLATFORMS=comp" in str(error))
backend.clear_backends()
jax.config.update("jax_platforms", "comp")
print(repr(jax.devices()), jax.numpy.arange(3).sum())
"""
    printed = python("-c", script, XLA_FLAGS="--xla_force_host_platform_device_count=2").splitlines()
    assert printed == [
        "[CpuDevice(id=0), CpuDevice(id=1)] ['cpu'] False False",
        "True",
        "[CompDevice(id=0), CompDevice(id=1)] 3",
    ]


def test_the_persistent_cache_of_jax_needs_no_compiler(tmp_path):
    script = "import sys, jax; print(jax.jit(lambda x: 2 * x)(21), 'comp.pipelines.manager' in sys.modules)"
    variables = {
        "JAX_PLATFORMS": "comp",
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "COMP_CACHE": "off",
    }
    assert [python("-c", script, **variables) for _ in range(2)] == ["42 True\n", "42 False\n"]


def test_one_function_on_comp_among_the_devices_of_xla():
    script = """
import comp_jax, jax, numpy as np
x = jax.device_put(np.arange(4), jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "x"), jax.P("x")))
print(comp_jax.jit(lambda x: (jax.debug.print("once"), x * 2)[1])(x))
"""
    assert python("-c", script, JAX_NUM_CPU_DEVICES="2") == "once\n[0 2 4 6]\n"


def test_a_version_that_is_not_supported_is_named(monkeypatch):
    from comp_jax import internals

    monkeypatch.setattr("jax.__version_info__", (0, 9, 0))
    with pytest.raises(RuntimeError, match=r"supports jax 0\.10\.2 to .*upgrade jax"):
        internals.check_version()
    monkeypatch.setattr("jax.__version_info__", (9, 0, 0))
    with pytest.warns(UserWarning, match="upgrade comp"):
        internals.check_version()


def test_one_file_has_the_private_names_of_jax():
    sources = (HERE.parent / "src").rglob("*.py")
    users = [path.name for path in sources if any(name in path.read_text() for name in ("jax._src", "import jaxlib"))]
    assert users == ["internals.py"]
