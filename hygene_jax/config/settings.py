"""A generator's settings, typed and checked. docs/configuration.md explains each."""

import dataclasses
import math
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from hygene_jax.errors import UserError


class Between(NamedTuple):
    """A closed range. A number without one must be positive."""

    low: float
    high: float = math.inf


MAX_REDRAWS = 10_000
_TRIAL_STEPS = 1000
Share = Annotated[float, Between(0, 1)]
Count = Annotated[int, Between(0)]


@dataclasses.dataclass(frozen=True)
class DataSettings:
    path: str = ""
    format: str = ""
    node_column: str = ""
    edge_column: str = ""
    weight_column: str = ""
    synthetic: str = ""
    mesh: str = ""
    repeats: Literal["keep", "collapse"] = "keep"
    attributes: tuple[str, ...] = ("all",)


@dataclasses.dataclass(frozen=True)
class CoarseningSettings:
    min_reduction: Annotated[float, Between(0, 0.5)] = 0.1
    max_reduction: Annotated[float, Between(0, 0.5)] = 0.3
    skip_probability: Share = 0.0
    cost_noise: Annotated[float, Between(0, 10)] = 0.4
    link_bias: Annotated[float, Between(0, 10)] = 1.0
    large_bias_factor: Annotated[float, Between(1, 8)] = 4.0
    persistence: Share = 0.5
    max_cluster: Annotated[int, Between(3, 256)] = 3
    cost: Literal["variation", "random"] = "variation"
    eigenpairs: Annotated[int, Between(2, 64)] = 8
    merge_leaves: bool = True
    balance: bool = True
    perturbation: Share = 0.0
    births: Literal["auto", "off", "pairs", "triangles", "surface", "solid"] = "auto"

    @property
    def has_births(self) -> bool:
        return self.births not in ("auto", "off")

    @property
    def keeps_topology(self) -> bool:
        """Then coarsening ends at a smallest mesh, not at one node."""
        return self.births in ("surface", "solid")


@dataclasses.dataclass(frozen=True)
class BatchSettings:
    size: int = 4096
    max_size: int = 8192
    chunk: int = 64
    examples: Count = 0
    repeat_coarse: bool = True


@dataclasses.dataclass(frozen=True)
class ModelSettings:
    kind: Literal["compact", "local_ppgn"] = "compact"
    width: int = 64
    incidence_width: int = 32
    layers: int = 4
    eigenvectors: Annotated[int, Between(0, 64)] = 2
    eigenvector_nodes: int = 200
    partners: Annotated[int, Between(0, 64)] = 15
    dropout: Annotated[float, Between(0, 0.9)] = 0.1
    dtype: Literal["float32", "bfloat16"] = "float32"
    without: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class DiffusionSettings:
    kind: Literal["absorbing", "edm"] = "absorbing"
    incidence_rounds: int = 12
    budget_rounds: int = 4
    split_rounds: int = 3
    node_rounds: int = 3
    probability_floor: Annotated[float, Between(0, 0.5)] = 0.005
    heaviest_weight: Annotated[float, Between(1)] = 3.0
    steps: Annotated[int, Between(2)] = 256
    churn: Annotated[float, Between(0)] = 40.0
    self_conditioning: bool = True
    fixed_growth: bool = True


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    steps: Count = 0
    minutes: Annotated[float, Between(0)] = 0.0
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: float = 6e-3
    warmup: Count = 50
    decay: Share = 0.7
    weight_decay: Share = 0.02
    clip_norm: float = 1.0
    average_decays: tuple[float, ...] = (0.995,)
    checkpoint_every: int = 1000
    validate_every: int = 2500
    validation_samples: int = 32
    log_every: int = 100
    workers_per_device: Count = 0
    batches_per_device: Count = 0

    @property
    def trial_steps(self) -> int | None:
        """A fixed length this short marks a trial, in which no other network trains for longer either."""
        return self.steps if 0 < self.steps < _TRIAL_STEPS else None


@dataclasses.dataclass(frozen=True)
class Settings:
    seed: Annotated[int, Between(0, 2**31 - 1)] = 0
    laws: bool = True
    steering: bool = True
    redraws: Annotated[int, Between(0, MAX_REDRAWS)] = 48
    data: DataSettings = dataclasses.field(default_factory=DataSettings)
    coarsening: CoarseningSettings = dataclasses.field(default_factory=CoarseningSettings)
    batch: BatchSettings = dataclasses.field(default_factory=BatchSettings)
    model: ModelSettings = dataclasses.field(default_factory=ModelSettings)
    diffusion: DiffusionSettings = dataclasses.field(default_factory=DiffusionSettings)
    train: TrainSettings = dataclasses.field(default_factory=TrainSettings)

    @classmethod
    def of(cls, config: Any) -> Settings:
        """From a ConfigDict or a saved config. A key that it lacks gets its default."""
        return _section(cls, config if isinstance(config, Mapping) else config.to_dict(), "")

    def with_births(self, births: Any) -> Settings:
        """With `coarsening.births` as the training set calls for."""
        return dataclasses.replace(self, coarsening=dataclasses.replace(self.coarsening, births=births))

    def without(self, names: Sequence[str]) -> Settings:
        model = dataclasses.replace(self.model, without=(*self.model.without, *names))
        return dataclasses.replace(self, model=model)

    def __post_init__(self) -> None:
        decays, is_edm = self.train.average_decays, self.diffusion.kind == "edm"
        if not decays or not all(0 <= decay < 1 for decay in decays):
            raise UserError("train.average_decays takes one or more numbers from 0 to under 1")
        if not is_edm and (self.model.kind != "compact" or self.coarsening.perturbation):
            raise UserError("model.kind=local_ppgn and coarsening.perturbation need diffusion.kind=edm")
        if self.coarsening.min_reduction > self.coarsening.max_reduction:
            raise UserError("coarsening.min_reduction must not exceed coarsening.max_reduction")


# What a resumed run may set anew. The data is compared by its content, wherever it now lies.
MAY_CHANGE = (
    "laws",
    "steering",
    "redraws",
    "data.path",
    "data.format",
    "data.node_column",
    "data.edge_column",
    "data.weight_column",
    *(f"train.{key}" for key in vars(TrainSettings()) if key not in ("optimizer", "average_decays")),
)


def _section(section: type, values: Mapping[str, Any], prefix: str) -> Any:
    kinds = {field.name: field.type for field in dataclasses.fields(section)}
    if unknown := sorted(values.keys() - kinds):
        raise UserError(f"this is not a generator's config: it has the key {prefix + unknown[0]!r}")
    return section(**{key: _checked(kinds[key], value, prefix + key) for key, value in values.items()})


def _checked(kind: Any, value: Any, key: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal and value not in arguments:
        raise UserError(f"{key} is one of {', '.join(arguments)}, not {value!r}")
    if origin is Annotated:
        low, high = kind.__metadata__[0]
        if not low <= value <= high:
            raise UserError(f"{key} must be from {low} to {high}, not {value}")
    if kind in (int, float) and not value > 0:
        raise UserError(f"{key} must be positive, not {value}")
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _section(kind, value, f"{key}.")
    return tuple(value) if origin is tuple else value
