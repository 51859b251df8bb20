"""How the compiler launches the kernels in `device/kernels`: their names, arguments and scratch sizes."""
