"""Train a small convolutional network to tell which way a noisy picture's stripes run.

pip install flax optax
"""

import jax
import jax.numpy as jnp
import optax
from flax import nnx

CLASSES, SIZE, BATCH, STEPS = 8, 28, 64, 300


class Network(nnx.Module):
    def __init__(self, rngs):
        self.first = nnx.Conv(1, 16, (3, 3), rngs=rngs)
        self.second = nnx.Conv(16, 32, (3, 3), rngs=rngs)
        self.hidden = nnx.Linear(32 * (SIZE // 4) ** 2, 64, rngs=rngs)
        self.output = nnx.Linear(64, CLASSES, rngs=rngs)

    def __call__(self, x):
        for layer in (self.first, self.second):
            x = nnx.avg_pool(nnx.gelu(layer(x)), (2, 2), (2, 2))
        return self.output(nnx.gelu(self.hidden(x.reshape(len(x), -1))))


@jax.jit
def make_batch(key):
    label_key, phase_key, noise_key = jax.random.split(key, 3)
    labels = jax.random.randint(label_key, (BATCH,), 0, CLASSES)
    angles = labels[:, None, None] * jnp.pi / CLASSES
    rows, columns = jnp.mgrid[:SIZE, :SIZE]
    phases = jax.random.uniform(phase_key, (BATCH, 1, 1), maxval=2 * jnp.pi)
    stripes = jnp.sin(rows * jnp.cos(angles) + columns * jnp.sin(angles) + phases)
    return (stripes + 4 * jax.random.normal(noise_key, stripes.shape))[..., None] / 4, labels


def measure(network, images, labels):
    logits = network(images)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), (logits.argmax(1) == labels).mean()


@nnx.jit
def train_step(network, optimizer, images, labels):
    scores, gradients = nnx.value_and_grad(measure, has_aux=True)(network, images, labels)
    optimizer.update(network, gradients)
    return scores


network = Network(nnx.Rngs(0))
optimizer = nnx.Optimizer(network, optax.adam(1e-3), wrt=nnx.Param)
for step, key in enumerate(jax.random.split(jax.random.key(1), STEPS), 1):
    loss, accuracy = train_step(network, optimizer, *make_batch(key))
    if step % 50 == 0:
        print(f"step {step}: loss {loss:.4f}, accuracy {accuracy:.3f}")
