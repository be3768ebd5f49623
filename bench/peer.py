"""Times training steps in JAX or PyTorch: peer.py jax|torch CORES.

Each line of standard input is a workload, in the form of workloads.txt, or product_SIZE. Each line
of standard output is its seconds a step. JAX's compilation is left out.
"""

import functools
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import peer_networks
from peer_networks import CLASSES, FEATURES, LETTERS

Epochs = Callable[[int], object]


@dataclass
class Workload:
    kind: str
    sizes: list[int]
    activation: str
    loss: str
    optimizer: str
    dtype: Any
    x: np.ndarray  # [batches, batch, ...]
    y: np.ndarray

    @staticmethod
    def parse(line: str) -> "Workload":
        _, widths, activation, loss, optimizer, precision, batch, batches = line.split()
        kind, _, widths = widths.rpartition(":")
        sizes = [int(width) for width in widths.split(",")]
        dtype = np.float32 if precision == "f32" else np.float64
        rows, last = (int(batches), int(batch)), sizes[-1]
        random = np.random.default_rng(0)
        row = {"lenet": (1, last, last), "gru": (last, FEATURES)}.get(kind, (sizes[0],))
        x: np.ndarray = random.random((*rows, *row)).astype(dtype)
        y: np.ndarray = random.random((*rows, last)).astype(dtype)
        if kind == "transformer":
            x, y = random.integers(LETTERS, size=(2, *rows, last), dtype=np.int32)
        elif loss == "cross_entropy":
            y = random.integers(CLASSES if kind else last, size=rows, dtype=np.int32)
        return Workload(kind, sizes, activation, loss, optimizer, dtype, x, y)


def in_jax(w: Workload) -> Epochs:
    import jax
    import jax.numpy as jnp

    set_precision = functools.partial(jax.config.update, "jax_enable_x64", w.dtype == np.float64)
    set_precision()
    start, network = peer_networks.in_jax(w.kind, w.sizes, w.activation, w.dtype)
    each = jax.tree.map

    def objective(weights: Any, x: Any, t: Any) -> Any:
        f = functools.partial(network, weights)
        if w.loss == "cross_entropy":
            return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(f(x)), t[..., None], axis=-1))
        if w.loss == "half_sse":
            return 0.5 * jnp.sum(jnp.square(f(x) - t))
        if w.loss == "curvature":
            first = jax.grad(lambda u: jnp.sum(f(u)))
            return jnp.mean(jnp.square(jax.grad(lambda u: jnp.sum(first(u)))(x) - t))
        return jnp.mean(jnp.square(f(x) - t))

    @jax.jit
    def train(carry: Any, batch: Any) -> Any:
        weights, means, squares, count = carry
        loss, slopes = jax.value_and_grad(objective)(weights, *batch)
        if w.optimizer == "sgd":
            return (each(lambda p, g: p - 0.005 * g, weights, slopes), [], [], count), loss
        count += 1
        means = each(lambda m, g: 0.9 * m + 0.1 * g, means, slopes)
        squares = each(lambda v, g: 0.999 * v + 0.001 * g * g, squares, slopes)

        def moved(p: Any, m: Any, v: Any) -> Any:
            return p - 1e-3 * (m / (1 - 0.9**count)) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)

        return (each(moved, weights, means, squares), means, squares, count), loss

    @functools.partial(jax.jit, static_argnums=2)
    def scanned(carry: Any, data: Any, epochs: int) -> Any:
        return jax.lax.scan(lambda c, _: jax.lax.scan(train, c, data), carry, length=epochs)

    moments = [] if w.optimizer == "sgd" else each(jnp.zeros_like, start)
    first = (start, moments, moments, jnp.zeros((), w.dtype))
    data = (jnp.asarray(w.x), jnp.asarray(w.y))
    batches = list(zip(*data)) if w.kind else []

    # An MLP is fastest with whole epochs under scan, and the large networks with a call a step.
    def run(epochs: int) -> None:
        set_precision()  # another workload may have changed it
        carry = first if w.kind else scanned(first, data, epochs)
        for batch in batches * epochs:
            carry, _ = train(carry, batch)
        jax.block_until_ready(carry)

    return run


def in_torch(w: Workload) -> Epochs:
    import torch
    from torch.nn import functional

    xs, ts = torch.from_numpy(w.x), torch.from_numpy(w.y)
    ts = ts.long() if w.loss == "cross_entropy" else ts
    module, network = peer_networks.in_torch(w.kind, w.sizes, w.activation)
    weights = list((module.double() if w.dtype == np.float64 else module).parameters())
    optimizer: torch.optim.Optimizer = torch.optim.Adam(weights, lr=1e-3, fused=True)
    if w.optimizer == "sgd":
        optimizer = torch.optim.SGD(weights, lr=0.005)

    def objective(x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        x = x.detach().requires_grad_(w.loss == "curvature")
        y = network(x)
        if w.loss == "cross_entropy":
            return functional.cross_entropy(y.flatten(0, -2), t.flatten())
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


def product_in_torch(size: int) -> Epochs:
    import torch

    a, b = torch.randn(2, size, size)

    def run(epochs: int) -> None:
        for _ in range(epochs):
            a @ b

    return run


def seconds(run: Epochs, epochs: int) -> float:
    start = time.perf_counter()
    run(epochs)
    return time.perf_counter() - start


@functools.cache
def warmed_up(framework: str, line: str) -> tuple[Epochs, int, int]:
    """The function, enough epochs for a fifth of a second, and their steps."""
    if line.startswith("product_"):
        run, steps = product_in_torch(int(line.removeprefix("product_"))), 1
    else:
        workload = Workload.parse(line)
        run, steps = {"jax": in_jax, "torch": in_torch}[framework](workload), len(workload.x)
    run(1)
    epochs = max(1, round(0.2 / seconds(run, 1)))
    run(epochs)
    return run, epochs, epochs * steps


def main() -> None:
    framework, cores = sys.argv[1], int(sys.argv[2])
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(cores)
    for line in sys.stdin:
        run, epochs, steps = warmed_up(framework, line)
        print(seconds(run, epochs) / steps, flush=True)


if __name__ == "__main__":
    main()
