"""Sample the posterior of a hierarchical logistic regression with NUTS.

pip install numpyro
"""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS

ROWS, FEATURES, GROUPS = 1000, 4, 12

random = np.random.default_rng(0)
features, groups = random.normal(size=(ROWS, FEATURES)), random.integers(GROUPS, size=ROWS)
true_logits = features @ [1.5, -1.0, 0.5, 0.0] + random.normal(0.5, 0.8, GROUPS)[groups]
outcomes = random.random(ROWS) < 1 / (1 + np.exp(-true_logits))


def model():
    weights = numpyro.sample("weights", dist.Normal(0, 2).expand([FEATURES]))
    centre = numpyro.sample("centre", dist.Normal(0, 2))
    spread = numpyro.sample("spread", dist.HalfNormal(1))
    offsets = numpyro.sample("offsets", dist.Normal(centre, spread).expand([GROUPS]))
    numpyro.sample("outcomes", dist.Bernoulli(logits=features @ weights + offsets[groups]), obs=outcomes)


sampler = MCMC(NUTS(model), num_warmup=1000, num_samples=3000, progress_bar=True)
sampler.run(jax.random.key(0))
for name in ("weights", "centre", "spread"):
    print(f"{name}:", *(f"{mean:.3f}" for mean in np.atleast_1d(sampler.get_samples()[name].mean(0))))
