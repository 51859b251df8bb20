"""The cpu target: its pipeline, and the device that runs its kernels."""
