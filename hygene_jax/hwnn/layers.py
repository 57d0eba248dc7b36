"""The wavelet layer, and the network of two such layers per snapshot."""

from collections.abc import Sequence

import flax.linen as nn
import flax.struct
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hygene_jax.hwnn.operators import Features, SparseMatrix, dropout_mask, polynomial


@flax.struct.dataclass
class Inputs:
    features: Features
    factors: Sequence[SparseMatrix]  # Of each snapshot's Theta.


@flax.struct.dataclass
class Dropout:
    key: Array
    nodes: float
    features: float
    hidden: float


class WaveletFilter(nn.Module):
    """P diag(beta) Q, or P alone if `simplified`. A layer is this applied to X W."""

    order: int
    inverse_order: int
    simplified: bool
    coefficients: str
    restart: float

    @nn.compact
    def __call__(
        self, factor: SparseMatrix | None, signal: Float[Array, "nodes width"]
    ) -> Float[Array, "nodes width"]:
        if not self.simplified:
            beta = self.param("beta", _uniform(0.99, 1.01), (len(signal),))
            signal = beta[:, None] * polynomial(factor, self._terms("b", self.inverse_order), signal)
        return polynomial(factor, self._terms("a", self.order), signal)

    def _terms(self, name: str, order: int) -> Float[Array, " terms"]:
        if self.coefficients == "power" or order == 0:  # A lone coefficient would only rescale W.
            return jnp.eye(order + 1)[-1]
        if self.coefficients == "uniform":
            return self.param(name, _uniform(0, 0.99), (order + 1,))
        walks = (1 - self.restart) ** np.arange(order + 1)
        walks[:-1] *= self.restart  # The last term takes the rest of the series.
        return self.param(name, lambda _: jnp.asarray(walks, jnp.float32))


class WaveletNetwork(nn.Module):
    num_classes: int
    width: int
    orders: tuple[int, int]
    inverse_orders: tuple[int, int]
    simplified: bool
    coefficients: str
    restart: float
    share: str
    fusion: str

    @nn.compact
    def __call__(self, inputs: Inputs, dropout: Dropout | None = None) -> Float[Array, "nodes classes"]:
        factors: Sequence[SparseMatrix | None] = inputs.factors or [None]
        features, node_mask = inputs.features.matrix, jnp.ones(())
        if dropout is not None:
            feature_key, node_key, *hidden_keys = jax.random.split(dropout.key, 2 + len(factors))
            features = inputs.features.dropped(feature_key, dropout.features)
            node_mask = dropout_mask(node_key, (features.shape[0], 1), dropout.nodes)

        outputs = []
        for snapshot, factor in enumerate(factors):
            if snapshot == 0 or self.share == "nothing":
                first = self._weights(f"first_{snapshot}", features.shape[1], self.width)
                second = self._weights(f"second_{snapshot}", self.width, self.num_classes)
                projected = node_mask * (features @ first)
            if snapshot == 0 or self.share != "all":
                filters = [self._filter(layer, snapshot) for layer in range(2)]
            # A first layer that does not propagate is the same for all who share its weights.
            if snapshot == 0 or self.share == "nothing" or self._propagates(0):
                hidden = nn.relu(filters[0](factor, projected))
                kept = (
                    1
                    if dropout is None
                    else dropout_mask(hidden_keys[snapshot], hidden.shape, dropout.hidden)
                )
                local = (kept * hidden) @ second
            outputs.append(filters[1](factor, local))
            if self.is_mutable_collection("intermediates") and not self.is_initializing():
                self.sow("intermediates", "embeddings", filters[1](factor, hidden))
        return self._fuse(outputs)

    def _propagates(self, layer: int) -> bool:
        return bool(self.orders[layer] or (self.inverse_orders[layer] and not self.simplified))

    def _filter(self, layer: int, snapshot: int) -> WaveletFilter:
        order, inverse_order = self.orders[layer], self.inverse_orders[layer]
        simplified = self.simplified or not self._propagates(layer)
        name = f"filter_{layer}_{snapshot}"
        return WaveletFilter(order, inverse_order, simplified, self.coefficients, self.restart, name=name)

    def _weights(self, name: str, rows: int, columns: int) -> Float[Array, "rows columns"]:
        return self.param(name, nn.initializers.glorot_uniform(), (rows, columns))

    def _fuse(self, outputs: list[Float[Array, "nodes classes"]]) -> Float[Array, "nodes classes"]:
        if self.fusion == "mlp":
            hidden = nn.relu(nn.Dense(self.width, name="fusion_hidden")(jnp.concatenate(outputs, axis=1)))
            return nn.Dense(self.num_classes, name="fusion_scores")(hidden)
        if len(outputs) == 1:
            return outputs[0]
        # A log_softmax of each output would shift all of a node's scores alike, and so change nothing.
        gains = self.param("gains", nn.initializers.constant(1 / len(outputs)), (len(outputs),))
        return sum((gain * output for gain, output in zip(gains, outputs, strict=True)), jnp.zeros(()))


def _uniform(low: float, high: float) -> nn.initializers.Initializer:
    return lambda key, shape, dtype=jnp.float32: jax.random.uniform(key, shape, dtype, low, high)
