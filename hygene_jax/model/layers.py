"""The paper's building blocks: linear layers as PyTorch starts them, its MLP, and dropout."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.ad_checkpoint import checkpoint_name

# Names the values from which an MLP's backward pass follows without another matrix product.
NORMALISED = "normalised"
_MIXERS = 0x85EBCA6B, 0xC2B2AE35  # MurmurHash3's.


class Linear(nn.Module):
    """Biases start away from zero: otherwise LayerNorm would erase the size of an eigenvector's entry."""

    width: int
    dtype: Any = jnp.float32
    centred: bool = False  # Subtracts the outputs' mean, which is cheaper on the weights.

    @nn.compact
    def __call__(self, x: Array) -> Array:
        def weights(name: str, *shape: int) -> Array:
            values = self.param(
                name, lambda key: jax.random.uniform(key, shape, minval=-1) / x.shape[-1] ** 0.5
            )
            return (values - values.mean(axis=-1, keepdims=True) if self.centred else values).astype(
                self.dtype
            )

        return x.astype(self.dtype) @ weights("kernel", x.shape[-1], self.width) + weights("bias", self.width)


@jax.custom_vjp
def _norm_relu(centred: Array, scale: Array, shift: Array) -> Array:
    """With its own derivative, which passes over the rows less often than the automatic one."""
    return _forward(centred, scale, shift)[0]


def _forward(centred: Array, scale: Array, shift: Array) -> tuple[Array, tuple[Array, ...]]:
    variance = jnp.mean(jnp.square(centred.astype(jnp.float32)), axis=-1, keepdims=True)
    factor = checkpoint_name(jax.lax.rsqrt(variance + 1e-5), NORMALISED)
    normal = checkpoint_name((centred * factor).astype(centred.dtype), NORMALISED)
    return jnp.maximum(normal * scale + shift, 0).astype(centred.dtype), (normal, factor, scale, shift)


def _backward(saved: tuple[Array, ...], gradient: Array) -> tuple[Array, Array, Array]:
    normal, factor, scale, shift = saved
    active = jnp.where(normal * scale + shift > 0, gradient, 0).astype(jnp.float32)
    product = active * normal
    along = (product @ scale)[:, None] / len(scale)
    of_centred = factor * (active * scale - normal * along)
    return of_centred.astype(normal.dtype), product.sum(axis=0), active.sum(axis=0)


_norm_relu.defvjp(_forward, _backward)


class _NormRelu(nn.Module):
    @nn.compact
    def __call__(self, centred: Array) -> Array:
        shape = centred.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        return _norm_relu(centred, scale, self.param("bias", nn.initializers.zeros, shape))


class MLP(nn.Module):
    """Linear, LayerNorm and ReLU for each width, on a matrix of rows."""

    widths: Sequence[int]
    dtype: Any

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for index, width in enumerate(self.widths):
            centred = Linear(width, self.dtype, centred=True, name=f"Dense_{index}")(x)
            x = _NormRelu(name=f"LayerNorm_{index}")(centred)
        return x


class Dropout(nn.Module):
    """Its mask is a two-round hash of each position, as Flax's random bits are slow on the CPU."""

    rate: float

    @nn.compact
    def __call__(self, x: Array, training: bool) -> Array:
        if not (training and self.rate):
            return x
        bits = jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape) + jax.random.bits(
            self.make_rng("dropout")
        )
        for multiplier in _MIXERS:
            bits = (bits ^ (bits >> 16)) * jnp.uint32(multiplier)
        return jnp.where(bits >= jnp.uint32(int(self.rate * 2**32)), x * (1 / (1 - self.rate)), 0)
