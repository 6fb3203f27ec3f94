"""A batch is a pytree of JAX arrays, so it goes into a compiled step whole.

python train_jax.py fashion-mnist
"""

import sys

import jax
import jax.numpy as jnp

import stoker

Weights = dict[str, jax.Array]


def logits(weights: Weights, images: jax.Array) -> jax.Array:
    return images.reshape(len(images), -1) @ weights["matrix"] + weights["bias"]


def loss(weights: Weights, batch: stoker.Batch) -> jax.Array:
    logs = jax.nn.log_softmax(logits(weights, batch["image"]))
    return -jnp.take_along_axis(logs, batch["label"][:, None], 1).mean()


def descend(weights: Weights, batch: stoker.Batch) -> Weights:
    gradients = jax.grad(loss)(weights, batch)
    return {name: weights[name] - 0.01 * gradients[name] for name in weights}


train, test = (stoker.open(sys.argv[1], split) for split in ("train", "test"))
classes = len(train.classes)
weights = {"matrix": jnp.zeros((train[0]["image"].size, classes)), "bias": jnp.zeros(classes)}
step = jax.jit(descend)
# With drop_last every batch has one shape, and the step is compiled once.
loader = stoker.DataLoader(train, 32, True, drop_last=True, transform="normalize", framework="jax")
for _ in range(3):
    for batch in loader:
        weights = step(weights, batch)

right = sum(
    int((logits(weights, batch["image"]).argmax(1) == batch["label"]).sum())
    for batch in stoker.DataLoader(test, 1000, transform="normalize", framework="jax")
)
print(f"accuracy {right / len(test):.3f}")
