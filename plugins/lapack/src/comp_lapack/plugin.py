"""Claims the name of each `lapack_*_ffi` custom call, in all four precisions, and JAX's other calls for a CPU."""

from __future__ import annotations

from comp.hooks import CustomCallSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("vm",)

EVERY_TYPE = ("getrf", "potrf", "trsm", "geqrf", "geqp3", "gesdd", "gesvd", "geev", "gees", "gehrd", "gtsv")
# LAPACK names these after the kind of matrix, which differs between real and complex numbers.
COMPLEX_NAMES = {"orgqr": "ungqr", "ormqr": "unmqr", "syevd": "heevd", "sytrd": "hetrd"}

# Custom call -> the name of its real routine.
LAPACK_CALLS = {
    f"lapack_{prefix}{COMPLEX_NAMES.get(name, name) if prefix in 'cz' else name}_ffi": name
    for name in (*EVERY_TYPE, *COMPLEX_NAMES)
    for prefix in "sdcz"
}


@hookimpl
def comp_custom_calls() -> list[CustomCallSpec]:
    return [
        *[CustomCallSpec(name, "comp_lapack.calls:lapack", pure=True) for name in LAPACK_CALLS],
        CustomCallSpec("tridiagonal_solve_perturbed_ffi", "comp_lapack.calls:perturbed_tridiagonal", pure=True),
        CustomCallSpec("cpu_csr_sparse_dense_ffi", "comp_lapack.calls:sparse_product", pure=True),
        CustomCallSpec("dce_sink", "comp_lapack.calls:sink"),
    ]
