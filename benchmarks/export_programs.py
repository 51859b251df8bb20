"""Exports programs of real JAX libraries, each to a folder with its inputs and XLA's results.

    pip install jax==0.10.2 blackjax diffrax dynamax e3nn-jax equinox interpax jax-md jaxopt lineax numpyro \\
        optax optimistix ott-jax tinygp
    python benchmarks/export_programs.py FOLDER [NAME ...]

A folder holds model.mlir, inputs.npz, expected.npz and about.txt. The exports need no comp, and comp needs none of
these libraries to run them: `comp bench FOLDER/NAME/model.mlir --input FOLDER/NAME/inputs.npz`.
"""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

PROGRAMS = {}

os.environ["EQX_ON_ERROR"] = "nan"  # Otherwise Equinox raises through a Python callback, which no file can hold.


def program(*libraries, x64=True):
    """Registers `build(rng) -> (function, arguments)`, whose docstring says what it computes."""

    def register(build):
        PROGRAMS[build.__name__] = build, libraries, x64
        return build

    return register


def key_of(seed):
    return jax.random.PRNGKey(seed)


@program("dynamax", x64=False)
def dynamax_hmm(rng):
    """Forward-backward and Viterbi of a hidden Markov model, 12 states, 16 sequences of 500 steps"""
    from dynamax.hidden_markov_model import hmm_posterior_mode, hmm_smoother

    def infer(initial, transitions, means, observed):
        log_likelihoods = jax.scipy.stats.norm.logpdf(observed[:, None], means).sum(-1)
        posterior = hmm_smoother(initial, transitions, log_likelihoods)
        path = hmm_posterior_mode(initial, transitions, log_likelihoods)
        return posterior.marginal_loglik, posterior.smoothed_probs, path

    transitions = rng.dirichlet(np.ones(12), 12) * 0.3 + 0.7 * np.eye(12)
    arguments = np.full(12, 1 / 12), transitions, rng.normal(size=(12, 3)), rng.normal(size=(16, 500, 3))
    return jax.vmap(infer, (None, None, None, 0)), arguments


@program("dynamax")
def dynamax_ekf(rng):
    """Extended Kalman smoother of a pendulum, 1000 steps"""
    from dynamax.nonlinear_gaussian_ssm import ParamsNLGSSM, extended_kalman_smoother

    def smooth(noise, observed):
        params = ParamsNLGSSM(
            initial_mean=jnp.array([1.5, 0.0]),
            initial_covariance=0.1 * jnp.eye(2),
            dynamics_function=lambda x: x + 0.0125 * jnp.array([x[1], -9.8 * jnp.sin(x[0])]),
            dynamics_covariance=noise,
            emission_function=lambda x: jnp.sin(x[:1]),
            emission_covariance=0.09 * jnp.eye(1),
        )
        posterior = extended_kalman_smoother(params, observed)
        return posterior.marginal_loglik, posterior.smoothed_means, posterior.smoothed_covariances

    observed = np.sin(1.5 * np.cos(np.arange(1000) * 0.0125 * 2.7)) + 0.3 * rng.normal(size=1000)
    return smooth, (np.diag([1e-4, 1e-2]), observed[:, None])


@program("optimistix", "lineax")
def optimistix_lm(rng):
    """Levenberg-Marquardt fits of a damped oscillation to 100 points, under vmap of 64"""
    import optimistix as optx

    def curve(p, t, xp):
        return p[0] * xp.exp(-p[1] * t) * xp.cos(p[2] * t + p[3]) + p[4]

    def fit(times, observed):
        solver = optx.LevenbergMarquardt(rtol=1e-8, atol=1e-8)
        start = jnp.array([1.0, 0.5, 3.0, 0.0, 0.0])
        return optx.least_squares(lambda p, _: curve(p, times, jnp) - observed, solver, start, throw=False).value

    times = np.linspace(0, 4, 100)
    truths = np.array([1.0, 0.5, 3.0, 0.0, 0.0]) + 0.15 * rng.normal(size=(64, 5))
    observed = np.stack([curve(p, times, np) for p in truths]) + 0.02 * rng.normal(size=(64, 100))
    return jax.vmap(fit, (None, 0)), (times, observed)


@program("optax")
def optax_lbfgs(rng):
    """40 steps of L-BFGS with a zoom line search, multinomial regression of 1000 x 50 on 5 classes"""
    import optax

    def fit(x, labels):
        def loss(w):
            return optax.softmax_cross_entropy_with_integer_labels(x @ w, labels).mean() + 1e-3 * jnp.sum(w**2)

        def step(carry, _):
            w, state = carry
            value, grad = optax.value_and_grad_from_state(loss)(w, state=state)
            updates, state = solver.update(grad, state, w, value=value, grad=grad, value_fn=loss)
            return (optax.apply_updates(w, updates), state), value

        solver, w = optax.lbfgs(), jnp.zeros((50, 5))
        (w, _), values = jax.lax.scan(step, (w, solver.init(w)), length=40)
        return w, values

    x = rng.normal(size=(1000, 50)) * np.geomspace(0.2, 5, 50)
    return fit, (x, np.argmax(x @ rng.normal(size=(50, 5)) + 8 * rng.gumbel(size=(1000, 5)), 1))


@program("numpyro")
def numpyro_hmc(rng):
    """HMC with 16 leapfrog steps, a stochastic volatility model of 300 days, 50 draws"""
    import numpyro
    import numpyro.distributions as dist
    from numpyro.infer.hmc import hmc
    from numpyro.infer.util import potential_energy

    def model(returns):
        sigma = numpyro.sample("sigma", dist.Exponential(10.0))
        steps = numpyro.sample("steps", dist.Normal().expand(returns.shape))
        nu = numpyro.sample("nu", dist.Gamma(2.0, 0.1))
        numpyro.sample("returns", dist.StudentT(nu, 0.0, jnp.exp(sigma * jnp.cumsum(steps))), obs=returns)

    def sample(returns, key):
        start, step = hmc(lambda z: potential_energy(model, (returns,), {}, z), algo="HMC")
        z = {"sigma": jnp.array(-3.0), "steps": jnp.zeros(returns.shape), "nu": jnp.array(2.0)}
        fixed = {"adapt_step_size": False, "adapt_mass_matrix": False, "trajectory_length": 0.16}
        state = start(z, 0, step_size=0.01, rng_key=key, **fixed)
        return jax.lax.scan(lambda s, _: (step(s), (s.z["sigma"], s.potential_energy)), state, length=50)[1]

    return sample, (rng.standard_t(8, 300), key_of(0))


@program("blackjax")
def blackjax_smc(rng):
    """Tempered SMC with MALA moves and systematic resampling, 2000 particles in 8 dimensions, 10 temperatures"""
    import blackjax
    from blackjax.smc import extend_params, resampling

    def anneal(particles, centres, key):
        smc = blackjax.tempered_smc(
            lambda x: -0.125 * jnp.sum(x**2),
            lambda x: jax.nn.logsumexp(-jnp.sum((x - centres) ** 2, -1)),
            blackjax.mala.build_kernel(),
            blackjax.mala.init,
            extend_params({"step_size": 0.1}),
            resampling.systematic,
            num_mcmc_steps=3,
        )

        def step(state, inputs):
            state, info = smc.step(inputs[0], state, inputs[1])
            return state, info.log_likelihood_increment

        schedule = jax.random.split(key, 10), jnp.linspace(0.1, 1, 10)
        state, increments = jax.lax.scan(step, smc.init(particles), schedule)
        return state.particles, increments

    return anneal, (2 * rng.normal(size=(2000, 8)), rng.normal(size=(5, 8)), key_of(1))


@program("diffrax", "equinox", x64=False)
def diffrax_neural_ode(rng):
    """Loss and gradient of a neural ODE by BacksolveAdjoint, an MLP of width 64, 32 trajectories, 20 Dopri5 steps"""
    import diffrax
    import equinox as eqx

    weights, static = eqx.partition(eqx.nn.MLP(4, 4, 64, 2, jax.nn.softplus, key=key_of(2)), eqx.is_array)
    term = diffrax.ODETerm(lambda t, y, weights: jax.vmap(eqx.combine(weights, static))(y))

    def loss(weights, starts, ends):
        adjoint = diffrax.BacksolveAdjoint()
        solution = diffrax.diffeqsolve(term, diffrax.Dopri5(), 0, 2, 0.1, starts, weights, adjoint=adjoint, throw=False)
        return jnp.mean((solution.ys[-1] - ends) ** 2)

    return jax.value_and_grad(loss), (weights, rng.normal(size=(32, 4)), rng.normal(size=(32, 4)))


@program("diffrax")
def diffrax_reaction(rng):
    """Gray-Scott reaction and diffusion on 96 x 96 by the method of lines, adaptive Bosh3, 10 saved frames"""
    import diffrax

    def laplacian(u):
        padded = jnp.pad(u, 1, mode="edge")
        return padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2] - 4 * u

    def rates(t, state, _):
        u, v = state
        return 0.16 * laplacian(u) - u * v**2 + 0.035 * (1 - u), 0.08 * laplacian(v) + u * v**2 - 0.1 * v

    def solve(u, v):
        options = {
            "saveat": diffrax.SaveAt(ts=jnp.linspace(10, 100, 10)),
            "stepsize_controller": diffrax.PIDController(rtol=1e-5, atol=1e-7),
        }
        return diffrax.diffeqsolve(
            diffrax.ODETerm(rates), diffrax.Bosh3(), 0, 100, 0.1, (u, v), throw=False, **options
        ).ys

    seeds = 0.25 * np.kron(rng.random((12, 12)) < 0.2, np.ones((8, 8)))
    return solve, (1 - 2 * seeds, seeds)


@program("lineax")
def lineax_cg(rng):
    """Conjugate gradients on a 32 x 32 x 32 Poisson problem with varying coefficients, and its gradient"""
    import lineax as lx

    def compliance(conductivity, source):
        def apply(u):
            fluxes = (jnp.diff(u, axis=axis, prepend=0, append=0) for axis in range(3))
            return conductivity * u - sum(jnp.diff(flux, axis=axis) for axis, flux in enumerate(fluxes))

        operator = lx.FunctionLinearOperator(apply, jax.eval_shape(lambda: source), lx.positive_semidefinite_tag)
        return jnp.sum(lx.linear_solve(operator, source, lx.CG(rtol=1e-6, atol=1e-6), throw=False).value ** 2)

    return jax.value_and_grad(compliance), (0.1 * rng.random((32, 32, 32)), rng.normal(size=(32, 32, 32)))


@program("ott-jax", x64=False)
def ott_kmeans(rng):
    """k-means++ and Lloyd's iterations, 4000 points in 16 dimensions, 12 clusters, best of 4 starts"""
    from ott.tools.k_means import k_means

    def cluster(points, key):
        found = k_means(points, 12, n_init=4, max_iterations=30, rng=key)
        return found.error, jnp.sort(found.centroids, 0)  # Starts that tie number their clusters differently.

    points = 3 * rng.normal(size=(12, 16))[rng.integers(12, size=4000)] + rng.normal(size=(4000, 16))
    return cluster, (points, key_of(3))


@program("jax-md", x64=False)
def jaxmd_fire(rng):
    """50 steps of FIRE minimisation, 256 soft spheres of two sizes in a periodic square, all pairs"""
    from jax_md import energy, minimize, space

    displacement, shift = space.periodic(18.0)
    sizes = np.float32([[1.0, 1.2], [1.2, 1.4]])
    potential = energy.soft_sphere_pair(displacement, species=np.arange(256) % 2, sigma=sizes)
    start, step = minimize.fire_descent(potential, shift)

    def relax(positions):
        state = jax.lax.fori_loop(0, 50, lambda _, state: step(state), start(positions))
        return state.position, potential(state.position)

    return relax, (18 * rng.random((256, 2)),)


@program("tinygp")
def tinygp_quasisep(rng):
    """Likelihood and gradient of a quasiseparable Gaussian process, Matern 5/2 plus an oscillator, 3000 points"""
    from tinygp import GaussianProcess
    from tinygp.kernels import quasisep

    def likelihood(logs, times, observed):
        scale, omega, quality, noise = jnp.exp(logs)
        kernel = quasisep.Matern52(scale) + quasisep.SHO(omega, quality)
        return GaussianProcess(kernel, times, diag=noise, assume_sorted=True).log_probability(observed)

    times = np.sort(rng.uniform(0, 300, 3000))
    return jax.value_and_grad(likelihood), (np.log([2, 1, 3, 0.1]), times, np.sin(times) + 0.3 * rng.normal(size=3000))


@program("e3nn-jax", x64=False)
def e3nn_convolution(rng):
    """Energy and forces of an equivariant graph convolution, harmonics to degree 2, 200 atoms, 3000 edges"""
    import e3nn_jax as e3nn

    def energy(positions, features, radial, senders, receivers):
        edges = positions[receivers] - positions[senders]
        harmonics = e3nn.spherical_harmonics("0e + 1o + 2e", edges, True)
        messages = e3nn.tensor_product(e3nn.IrrepsArray("8x0e + 8x1o", features)[senders], harmonics).regroup()
        weights = jax.nn.silu(e3nn.bessel(jnp.linalg.norm(edges, axis=1), 8, 6.0) @ radial)
        summed = e3nn.scatter_sum(messages * weights[:, : messages.irreps.num_irreps], dst=receivers, output_size=200)
        return jnp.sum(jnp.tanh(0.01 * e3nn.norm(summed, squared=True).array))

    senders = rng.integers(200, size=3000)
    receivers = (senders + rng.integers(1, 200, size=3000)) % 200
    tables = rng.normal(size=(200, 3)), rng.normal(size=(200, 32)), rng.normal(size=(8, 80))
    return jax.value_and_grad(energy), (*tables, senders, receivers)


@program("interpax")
def interpax_splines(rng):
    """Bicubic interpolation of a 64 x 64 table at 20000 points, and a C2 spline of 500 knots at as many"""
    import interpax

    def interpolate(axis, table, knots, values, x, y):
        return interpax.interp2d(x, y, axis, axis, table), interpax.interp1d(x, knots, values, method="cubic2")

    knots = np.linspace(0, 1, 500) ** 1.5
    tables = np.linspace(0, 1, 64) ** 1.2, rng.normal(size=(64, 64)), knots, np.sin(20 * knots)
    return interpolate, (*tables, rng.random(20000), rng.random(20000))


@program("jaxopt")
def jaxopt_lasso(rng):
    """A lasso path by accelerated proximal gradient with backtracking, 200 x 400, vmap over 8 penalties"""
    import jaxopt

    def fit(x, y, penalty):
        solver = jaxopt.ProximalGradient(lambda w: jnp.mean((x @ w - y) ** 2), jaxopt.prox.prox_lasso, maxiter=100)
        return solver.run(jnp.zeros(400), penalty).params

    x = rng.normal(size=(200, 400))
    return jax.vmap(fit, (None, None, 0)), (x, x[:, :10].sum(1) + rng.normal(size=200), np.geomspace(0.05, 1, 8))


@program("optimistix")
def optimistix_bfgs(rng):
    """BFGS on a Lennard-Jones cluster of 13 atoms, at most 150 steps"""
    import optimistix as optx

    first, second = np.triu_indices(13, 1)

    def energy(positions, _):
        inverse = jnp.sum((positions[first] - positions[second]) ** 2, -1) ** -3
        return 4 * jnp.sum(inverse**2 - inverse)

    def relax(positions):
        return energy(optx.minimise(energy, optx.BFGS(1e-9, 1e-9), positions, max_steps=150, throw=False).value, None)

    golden = (1 + 5**0.5) / 2
    shell = [np.roll([0, a, b * golden], turn) for a in (1, -1) for b in (1, -1) for turn in range(3)]
    return relax, (0.6 * np.array([[0, 0, 0], *shell]) + 0.05 * rng.normal(size=(13, 3)),)


@program("optax", "equinox", x64=False)
def equinox_pinn(rng):
    """An Adam step of a physics-informed network for Burgers' equation, with second derivatives at 1024 points"""
    import equinox as eqx
    import optax

    weights, static = eqx.partition(eqx.nn.MLP(2, "scalar", 32, 4, jnp.tanh, key=key_of(4)), eqx.is_array)
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(1e-3))

    def residual(weights, point):
        u = eqx.combine(weights, static)
        in_time, in_space = jax.grad(u)(point)
        return in_time + u(point) * in_space - 0.01 * jax.hessian(u)(point)[1, 1]

    def step(weights, state, points):
        loss, grads = jax.value_and_grad(lambda w: jnp.mean(jax.vmap(residual, (None, 0))(w, points) ** 2))(weights)
        updates, state = optimiser.update(grads, state)
        return loss, optax.apply_updates(weights, updates), state

    return step, (weights, optimiser.init(weights), rng.normal(size=(1024, 2)))


@program("optax", x64=False)
def optax_ctc(rng):
    """The CTC loss and its gradient, 16 sequences of 200 frames, 32 symbols, 30 labels"""
    import optax

    def loss(logits, labels):
        return optax.ctc_loss(logits, jnp.zeros(logits.shape[:2]), labels, jnp.zeros(labels.shape)).mean()

    return jax.value_and_grad(loss), (rng.normal(size=(16, 200, 32)), rng.integers(1, 32, (16, 30)))


@program("ott-jax", x64=False)
def ott_soft_sort(rng):
    """Soft ranks of 32 vectors of 64 numbers by Sinkhorn's iterations"""
    from ott.tools import soft_sort

    return lambda x: soft_sort.ranks(x, epsilon=1e-2, max_iterations=100), (rng.normal(size=(32, 64)),)


@program(x64=False)
def jax_signal(rng):
    """jax.scipy.signal and ndimage: Welch's spectrum, a short-time FFT, a 2-D correlation and a warp of an image"""

    def analyse(sound, image, kernel):
        grid = jnp.mgrid[:256, :256].astype(image.dtype)
        return (
            jax.scipy.signal.welch(sound, nperseg=512)[1],
            jnp.abs(jax.scipy.signal.stft(sound, nperseg=400)[2]),
            jax.scipy.signal.correlate2d(image, kernel, "same"),
            jax.scipy.ndimage.map_coordinates(image, list(grid + 5 * jnp.sin(grid[::-1] / 20)), 1, "mirror"),
            jax.image.resize(image, (100, 100), "cubic"),
        )

    return analyse, (rng.normal(size=100_000), rng.normal(size=(256, 256)), rng.normal(size=(7, 7)))


@program()
def jax_statistics(rng):
    """jax.numpy and jax.scipy.stats: bootstrap medians, a 2-D histogram, ranks, groups and a kernel density"""

    def summarise(x, y, groups, key):
        resampled = jax.random.choice(key, x[:500], (200, 500))
        return (
            jnp.percentile(jnp.median(resampled, 1), jnp.array([2.5, 97.5])),
            jnp.histogram2d(x, y, 32)[0],
            jnp.corrcoef(jax.scipy.stats.rankdata(x), jax.scipy.stats.rankdata(y)),
            jnp.unique(groups, size=100, return_counts=True)[1],
            jax.ops.segment_max(x, groups, 100),
            jax.scipy.stats.gaussian_kde(x[:2000])(jnp.linspace(-3, 3, 200)),
        )

    return summarise, (rng.normal(size=20000), rng.normal(size=20000), rng.integers(100, size=20000), key_of(5))


@program()
def jax_particle_in_cell(rng):
    """An electrostatic particle-in-cell plasma, 20000 particles on 256 cells, 20 steps"""

    def step(state, _):
        positions, velocities = state
        cells, fractions = jnp.floor(positions).astype(int), positions % 1
        density = jnp.zeros(256).at[cells].add(1 - fractions).at[(cells + 1) % 256].add(fractions)
        waves = 2j * jnp.pi * jnp.fft.rfftfreq(256).at[0].set(1)
        field = jnp.fft.irfft(jnp.fft.rfft(1 - density / density.mean()) / waves)
        velocities -= 0.1 * ((1 - fractions) * field[cells] + fractions * field[(cells + 1) % 256])
        return ((positions + 0.1 * velocities) % 256, velocities), jnp.sum(field**2)

    start = 256 * rng.random(20000), rng.choice([-3.0, 3.0], 20000) + rng.normal(size=20000)
    return lambda *state: jax.lax.scan(step, state, length=20), start


@program(x64=False)
def jax_state_space(rng):
    """A diagonal state-space layer by associative_scan in complex64, 2048 steps of 64 states, with gradient"""

    def loss(rates, into, out_of, inputs):
        decays = jnp.broadcast_to(jnp.exp(-jnp.exp(rates[0]) + 1j * rates[1]), (2048, 64))
        driven = inputs @ (into[0] + 1j * into[1])
        _, states = jax.lax.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), (decays, driven))
        return jnp.mean(jax.nn.gelu(states.real @ out_of) ** 2)

    shapes = (2, 64), (2, 32, 64), (64, 32), (2048, 32)
    return jax.value_and_grad(loss, (0, 1, 2)), tuple(0.3 * rng.normal(size=shape) for shape in shapes)


@program()
def jax_finite_elements(rng):
    """Neo-Hookean triangles: element Hessians under vmap, assembled by scatter, and 50 steps of jax.scipy's CG"""
    nodes = np.arange(41 * 41).reshape(41, 41)
    squares = np.stack([nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:]], -1).reshape(-1, 4)

    def energy(moved, rest):
        strain = (moved[1:] - moved[0]).T @ jnp.linalg.inv((rest[1:] - rest[0]).T)
        volume = jnp.log(jnp.linalg.det(strain))
        return 0.5 * jnp.sum(strain**2) - volume + 2 * volume**2

    def newton_step(moved, rest, triangles):
        def assemble(parts):
            return jnp.zeros_like(moved).at[triangles].add(parts)

        forces = assemble(jax.vmap(jax.grad(energy))(moved[triangles], rest[triangles]))
        stiffness = jax.vmap(jax.hessian(energy))(moved[triangles], rest[triangles])
        apply = lambda v: 0.01 * v + assemble(jnp.einsum("eaibj,ebj->eai", stiffness, v[triangles]))  # noqa: E731
        return jax.scipy.sparse.linalg.cg(apply, forces, maxiter=50)[0]

    rest = np.indices((41, 41), float).reshape(2, -1).T
    triangles = np.concatenate([squares[:, :3], squares[:, [0, 2, 3]]])
    return newton_step, (rest + 0.02 * rng.normal(size=rest.shape), rest, triangles)


def export(name, folder):
    build, libraries, x64 = PROGRAMS[name]
    jax.config.update("jax_enable_x64", x64)
    function, arguments = build(np.random.default_rng(0))
    arguments = jax.tree.map(jnp.asarray, arguments)
    jitted = jax.jit(function, keep_unused=True)
    results = jax.tree.leaves(jitted(*arguments))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.mlir").write_text(jitted.lower(*arguments).as_text())
    np.savez(folder / "inputs.npz", *jax.tree.leaves(arguments))
    np.savez(folder / "expected.npz", *results)
    credits = ", ".join(f"{library} {version(library)}" for library in (*libraries, "jax"))
    (folder / "about.txt").write_text(f"{credits}: {build.__doc__}, {'f64' if x64 else 'f32'}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(PROGRAMS))
    options = parser.parse_args()
    for name in options.names or PROGRAMS:
        export(name, options.folder / name)
        print(name, flush=True)
