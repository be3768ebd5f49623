"""Times training steps in JAX or PyTorch: peer.py jax|torch CORES.

Each line of standard input is a workload, in the form of workloads.txt. Each line of standard
output is its seconds a step. JAX runs whole epochs under jit and scan, with compilation left out.
"""

import functools
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

Epochs = Callable[[int], object]


@dataclass
class Workload:
    sizes: list[int]
    activation: str
    loss: str
    optimizer: str
    x: np.ndarray  # [batches, batch, inputs]
    y: np.ndarray

    @staticmethod
    def parse(line: str) -> "Workload":
        _, widths, activation, loss, optimizer, precision, batch, batches = line.split()
        sizes = [int(width) for width in widths.split(",")]
        dtype = np.float32 if precision == "f32" else np.float64
        rows = (int(batches), int(batch))
        random = np.random.default_rng(0)
        x = random.random((*rows, sizes[0])).astype(dtype)
        y: np.ndarray = random.random((*rows, sizes[-1])).astype(dtype)
        if loss == "cross_entropy":
            y = random.integers(sizes[-1], size=rows, dtype=np.int32)
        return Workload(sizes, activation, loss, optimizer, x, y)


def in_jax(w: Workload) -> Epochs:
    import jax
    import jax.numpy as jnp

    set_precision = functools.partial(jax.config.update, "jax_enable_x64", w.x.dtype == np.float64)
    set_precision()
    special = {"gelu": functools.partial(jax.nn.gelu, approximate=False)}
    activation = special.get(w.activation) or getattr(jax.nn, w.activation)
    random = np.random.default_rng(1)
    start = [
        jnp.asarray(random.uniform(-1, 1, shape) / inputs**0.5, w.x.dtype)
        for inputs, outputs in pairwise(w.sizes)
        for shape in ((inputs, outputs), (outputs,))
    ]

    def network(weights: list[Any], x: Any) -> Any:
        for i in range(0, len(weights), 2):
            x = (activation(x) if i else x) @ weights[i] + weights[i + 1]
        return x

    def objective(weights: list[Any], x: Any, t: Any) -> Any:
        f = functools.partial(network, weights)
        if w.loss == "cross_entropy":
            return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(f(x)), t[:, None], axis=1))
        if w.loss == "half_sse":
            return 0.5 * jnp.sum(jnp.square(f(x) - t))
        if w.loss == "curvature":
            first = jax.grad(lambda u: jnp.sum(f(u)))
            return jnp.mean(jnp.square(jax.grad(lambda u: jnp.sum(first(u)))(x) - t))
        return jnp.mean(jnp.square(f(x) - t))

    def train(carry: Any, batch: Any) -> Any:
        weights, means, squares, count = carry
        loss, slopes = jax.value_and_grad(objective)(weights, *batch)
        if w.optimizer == "sgd":
            return ([p - 0.005 * g for p, g in zip(weights, slopes)], [], [], count), loss
        count += 1
        means = [0.9 * m + 0.1 * g for m, g in zip(means, slopes)]
        squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, slopes)]
        weights = [
            p - 1e-3 * (m / (1 - 0.9**count)) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)
            for p, m, v in zip(weights, means, squares)
        ]
        return (weights, means, squares, count), loss

    @functools.partial(jax.jit, static_argnums=2)
    def run(weights: list[Any], data: Any, epochs: int) -> Any:
        moments = [jnp.zeros_like(p) for p in weights if w.optimizer != "sgd"]
        carry = (weights, moments, moments, jnp.zeros((), w.x.dtype))
        return jax.lax.scan(lambda c, _: jax.lax.scan(train, c, data), carry, length=epochs)

    data = (jnp.asarray(w.x), jnp.asarray(w.y))

    def run_and_wait(epochs: int) -> None:
        set_precision()  # another workload may have changed it
        jax.block_until_ready(run(start, data, epochs))

    return run_and_wait


def in_torch(w: Workload) -> Epochs:
    import torch
    from torch.nn import functional

    xs, ts = torch.from_numpy(w.x), torch.from_numpy(w.y)
    ts = ts.long() if w.loss == "cross_entropy" else ts
    layers = [torch.nn.Linear(*pair, dtype=xs.dtype) for pair in pairwise(w.sizes)]
    weights = [p for layer in layers for p in layer.parameters()]
    optimizer: torch.optim.Optimizer = torch.optim.Adam(weights, lr=1e-3, fused=True)
    if w.optimizer == "sgd":
        optimizer = torch.optim.SGD(weights, lr=0.005)
    activation = getattr(functional, w.activation)

    def objective(x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        y = x = x.detach().requires_grad_(w.loss == "curvature")
        for i, layer in enumerate(layers):
            y = layer(activation(y) if i else y)
        if w.loss == "cross_entropy":
            return functional.cross_entropy(y, t)
        if w.loss == "half_sse":
            return 0.5 * functional.mse_loss(y, t, reduction="sum")
        for _ in range(2 if w.loss == "curvature" else 0):
            y = torch.autograd.grad(y.sum(), x, create_graph=True)[0]
        return functional.mse_loss(y, t)

    def run(epochs: int) -> None:
        for _ in range(epochs):
            for x, t in zip(xs, ts):
                optimizer.zero_grad()
                objective(x, t).backward()
                optimizer.step()

    return run


def seconds(run: Epochs, epochs: int) -> float:
    start = time.perf_counter()
    run(epochs)
    return time.perf_counter() - start


@functools.cache
def warmed_up(framework: str, line: str) -> tuple[Epochs, int, int]:
    """The function, enough epochs for a fifth of a second, and their steps."""
    workload = Workload.parse(line)
    run = {"jax": in_jax, "torch": in_torch}[framework](workload)
    run(1)
    epochs = max(1, round(0.2 / seconds(run, 1)))
    run(epochs)
    return run, epochs, epochs * len(workload.x)


def main() -> None:
    framework, cores = sys.argv[1], int(sys.argv[2])
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(cores)
    for line in sys.stdin:
        run, epochs, steps = warmed_up(framework, line)
        print(seconds(run, epochs) / steps, flush=True)


if __name__ == "__main__":
    main()
