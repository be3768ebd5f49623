"""The networks of networks.hpp and the MLP, in JAX and in PyTorch, each as that framework likes it."""

import functools
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

CLASSES, FEATURES, LETTERS, HEADS = 10, 8, 65, 4


def head_sizes(side: int) -> list[int]:
    return [16 * ((side // 2 - 4) // 2) ** 2, 120, 84, CLASSES]


def in_jax(kind: str, sizes: list[int], activation: str, dtype: Any) -> tuple[Any, Any]:
    """The first weights, and the function of weights and a batch."""
    import jax
    import jax.numpy as jnp

    special = {"gelu": functools.partial(jax.nn.gelu, approximate=False)}
    f = special.get(activation) or getattr(jax.nn, activation)
    random = np.random.default_rng(1)
    width, length = sizes[:2]

    def drawn(*shape: int) -> dict[str, Any]:
        bound = np.prod(shape[:-1]) ** -0.5
        parts = {"w": shape, "b": shape[-1:]}
        return {k: jnp.asarray(random.uniform(-bound, bound, s), dtype) for k, s in parts.items()}

    def stack(widths: list[int]) -> list[dict[str, Any]]:
        return [drawn(*pair) for pair in pairwise(widths)]

    def mlp(layers: list[Any], x: Any) -> Any:
        for i, layer in enumerate(layers):
            x = (f(x) if i else x) @ layer["w"] + layer["b"]
        return x

    def lenet(weights: Any, x: Any) -> Any:
        x, window = jnp.moveaxis(x, 1, 3), (1, 2, 2, 1)
        for layer, margin in zip(weights["convolutions"], (2, 0)):
            layout = ("NHWC", "HWIO", "NHWC")
            x = jax.lax.conv_general_dilated(
                x, layer["w"], (1, 1), [(margin, margin)] * 2, dimension_numbers=layout
            )
            x = jax.lax.reduce_window(
                f(x + layer["b"]), -np.inf, jax.lax.max, window, window, "VALID"
            )
        return mlp(weights["head"], x.reshape(len(x), -1))

    def gru(weights: Any, x: Any) -> Any:
        def step(h: Any, a: Any) -> Any:
            b, n = mlp(weights["state"], h), 2 * width
            gates = jax.nn.sigmoid(a[:, :n] + b[:, :n])
            fresh = jnp.tanh(a[:, n:] + gates[:, :width] * b[:, n:])
            return fresh + gates[:, width:] * (h - fresh), None

        inputs = mlp(weights["input"], jnp.moveaxis(x, 1, 0))
        last, _ = jax.lax.scan(step, jnp.zeros((len(x), width), dtype), inputs)
        return mlp(weights["head"], last)

    def transformer(weights: Any, x: Any) -> Any:
        def normalised(layer: Any, h: Any) -> Any:
            return jax.nn.standardize(h) * (1 + layer["w"]) + layer["b"]

        h = weights["tokens"]["w"][x] + weights["places"]["w"]
        for block in weights["blocks"]:
            mixed = mlp(block["project"], normalised(block["before"], h))
            q, k, v = jnp.moveaxis(mixed.reshape(len(x), length, 3, HEADS, -1), 2, 0)
            attended = jax.nn.dot_product_attention(q, k, v, is_causal=True)
            h = h + mlp(block["merge"], attended.reshape(h.shape))
            h = h + mlp(block["think"], normalised(block["between"], h))
        return mlp(weights["head"], h)

    if kind == "lenet":
        kernels = [drawn(5, 5, 1, width), drawn(5, 5, width, 16)]
        return {"convolutions": kernels, "head": stack(head_sizes(length))}, lenet
    if kind == "gru":
        parts = {
            "input": [FEATURES, 3 * width],
            "state": [width, 3 * width],
            "head": [width, CLASSES],
        }
        return {name: stack(widths) for name, widths in parts.items()}, gru
    if kind == "transformer":
        parts = {
            "project": [width, 3 * width],
            "merge": [width, width],
            "think": [width, 4 * width, width],
        }
        blocks = [
            {"before": drawn(1, width), "between": drawn(1, width)}
            | {k: stack(s) for k, s in parts.items()}
            for _ in range(2)
        ]
        ends = {"tokens": drawn(LETTERS, width), "places": drawn(length, width)}
        return {**ends, "blocks": blocks, "head": stack([width, LETTERS])}, transformer
    return stack(sizes), mlp


def in_torch(kind: str, sizes: list[int], activation: str) -> tuple[Any, Callable[[Any], Any]]:
    """A module that holds the weights, and the function of a batch."""
    import torch
    from torch import nn

    f = getattr(nn.functional, activation)
    width, length = sizes[:2]
    parts = nn.ModuleList()

    def kept(module: Any) -> Any:
        parts.append(module)
        return module

    widths = {"lenet": head_sizes(length), "gru": [width, CLASSES], "transformer": [width, LETTERS]}
    layers = [kept(nn.Linear(*pair)) for pair in pairwise(widths.get(kind, sizes))]

    def head(x: Any) -> Any:
        for i, layer in enumerate(layers):
            x = layer(f(x) if i else x)
        return x

    if kind == "lenet":
        first, second = kept(nn.Conv2d(1, width, 5, padding=2)), kept(nn.Conv2d(width, 16, 5))
        pool = nn.MaxPool2d(2)
        return parts, lambda x: head(pool(f(second(pool(f(first(x)))))).flatten(1))
    if kind == "gru":
        cells = kept(nn.GRU(FEATURES, width, batch_first=True))
        return parts, lambda x: head(cells(x)[0][:, -1])
    if kind == "transformer":
        tokens, places = kept(nn.Embedding(LETTERS, width)), kept(nn.Embedding(length, width))
        options: dict[str, Any] = {
            "dropout": 0,
            "activation": f,
            "batch_first": True,
            "norm_first": True,
        }
        blocks = [
            kept(nn.TransformerEncoderLayer(width, HEADS, 4 * width, **options)) for _ in range(2)
        ]
        later = torch.ones(length, length, dtype=torch.bool).triu(1)

        def transformer(x: Any) -> Any:
            h = tokens(x) + places.weight
            for block in blocks:
                h = block(h, later, is_causal=True)
            return head(h)

        return parts, transformer
    return parts, head
