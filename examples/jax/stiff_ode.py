"""Solve Robertson's stiff chemical reactions, and differentiate the solution by the rates.

pip install diffrax
"""

import diffrax
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)


def reactions(time, amounts, rates):
    a, b, c = amounts
    first, second, third = rates * jnp.array([a, b * b, b * c])
    return jnp.array([third - first, first - second - third, second])


def final_amounts(log_rates):
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(reactions),
        diffrax.Kvaerno5(),
        t0=0.0,
        t1=100.0,
        dt0=1e-4,
        y0=jnp.array([1.0, 0.0, 0.0]),
        args=jnp.exp(log_rates),
        stepsize_controller=diffrax.PIDController(rtol=1e-8, atol=1e-8),
    )
    return solution.ys[-1]


log_rates = jnp.log(jnp.array([0.04, 3e7, 1e4]))
print("amounts:", *(f"{amount:.6e}" for amount in final_amounts(log_rates)))
gradient = jax.jit(jax.grad(lambda log_rates: final_amounts(log_rates)[2]))(log_rates)
print("gradient of the product:", *(f"{slope:.6e}" for slope in gradient))
