"""What a finished training has learned beside the network: where to start, steer and redraw."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hygene_jax.hierarchy.course import Course
from hygene_jax.redrawing.critic import Critic
from hygene_jax.redrawing.offers import Move
from hygene_jax.redrawing.portraits import Portrait
from hygene_jax.sampling.outlines import Outline

# In a family with outlines, the degrees of fewer nodes are chance. Pursuing them runs its regions together.
_FEWEST_NODES_IN_A_FAMILY = 256


class Guidance(NamedTuple):
    """The default has none of it, and leaves growth to the network alone."""

    courses: tuple[Course, ...] = ()
    critic: Critic | None = None
    portraits: tuple[Portrait, ...] = ()
    outlines: tuple[Outline, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "courses": [each.to_json() for each in self.courses],
            "critic": self.critic and self.critic.to_json(),
            "portraits": [each.to_json() for each in self.portraits],
            "outlines": [each._asdict() for each in self.outlines],
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Guidance:
        return cls(
            tuple(map(Course.from_json, value["courses"])),
            value["critic"] and Critic.from_json(value["critic"]),
            tuple(map(Portrait.from_json, value.get("portraits", ()))),
            tuple(Outline(**each) for each in value.get("outlines", ())),
        )


def fewest_nodes_portrayed(outlines: Sequence[Outline], move: Move) -> int:
    """Of a sample that is redrawn towards a portrait, if a steady critic can do without."""
    return _FEWEST_NODES_IN_A_FAMILY if outlines and not move.is_flat else 0
