"""Which columns of a training set are modelled, and how; and why the others are not."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hygene_jax.attributes import coding
from hygene_jax.attributes.coding import FEWEST, Code
from hygene_jax.attributes.space import Space
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import ColumnKind, Hypergraph
from hygene_jax.hypergraph.attributes import DIRECTION, LABEL, PARTS, POSITION
from hygene_jax.hypergraph.values import is_plain, numbers_of, values_of

MOST_CATEGORIES, MOST_CODES, MOST_DIMENSIONS, LONGEST_CATEGORY = 64, 24, 4, 80
# A number is a class of its own if it has this share among the numbers that are no more frequent.
_ATOM_SHARE, _MOST_ATOMS = 0.05, 16
# Text is a name if, within one hypergraph, it takes this many values for each item.
_NAME_VARIETY = 0.9
_ID_NAME = re.compile(r"(.*[\W_])?(id|uuid|guid)|(?-i:.*[a-z]I[dD])", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class AttributeSchema:
    codes: Sequence[Code] = ()  # In the order in which they are drawn.
    space: Space | None = None
    classes: Mapping[str, int] = dataclasses.field(default_factory=dict)  # With their hypergraphs' number.

    def __bool__(self) -> bool:
        return bool(self.codes or self.space)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> AttributeSchema:
        space = saved["space"] and Space.from_json(saved["space"])
        return cls([Code(**code) for code in saved["codes"]], space, saved["classes"])

    def class_index(self, name: str | None) -> int:
        """From 1; 0 stands for no class."""
        return sorted(self.classes).index(name) + 1 if name and name in self.classes else 0


class _NotModelled(Exception):
    """With the reason."""


def describe(hypergraphs: Sequence[Hypergraph], columns: Sequence[str] = ("all",)) -> list[str]:
    """Sentences on what will and will not be modelled."""
    return plan(hypergraphs, columns)[1]


def common_classes(hypergraphs: Sequence[Hypergraph], columns: Sequence[str]) -> dict[str, int]:
    """The classes of whole hypergraphs that are learnt, each with its number."""
    tally = collections.Counter(filter(None, (each.attributes.class_name for each in hypergraphs)))
    return {name: count for name, count in sorted(tally.items()) if count >= FEWEST and "none" not in columns}


def plan(
    hypergraphs: Sequence[Hypergraph], columns: Sequence[str] = ("all",)
) -> tuple[AttributeSchema, list[str]]:
    found = sorted({key for each in hypergraphs for key in each.attributes.columns()}, key=_drawing_order)
    names = {name for _, name in found}
    if unknown := sorted(set(columns) - names - {"all", "none"}):
        has = f"it has {', '.join(sorted(names))}" if names else "it has none"
        raise UserError(f"data.attributes names {unknown[0]!r}, but the data has no such attribute; {has}")
    codes: list[Code] = []
    space, sentences = None, []
    for part, name in found:
        what = f"the {PARTS[part]} attribute {name!r}"
        try:
            if "all" not in columns and name not in columns:
                raise _NotModelled("data.attributes does not name it")
            if (part, name) == ("nodes", POSITION) and _are_vectors(hypergraphs):
                if not (space := Space.of(hypergraphs)):
                    raise _NotModelled(
                        "coordinates are learnt for meshes of small triangles only, in 2 or 3 dimensions"
                    )
                sentences.append(f"Learns {what}: {space}.")
                continue
            new, how = _codes(hypergraphs, part, name)
            if len(codes) + len(new) > MOST_CODES:
                raise _NotModelled(f"at most {MOST_CODES} are learnt, and data.attributes picks them")
            codes += [code.measured(hypergraphs) for code in new]
            sentences.append(f"Learns {what}: {how}.")
        except _NotModelled as reason:
            sentences.append(f"Leaves out {what}: {reason}.")
    classes, names = (
        common_classes(hypergraphs, columns),
        {each.attributes.class_name or "" for each in hypergraphs},
    )
    if classes:
        sentences.append(f"Learns what a hypergraph's class says of it ({len(classes):,} classes).")
    if rest := len(names - {""}) - len(classes):
        why = "data.attributes is none" if "none" in columns else f"fewer than {FEWEST} hypergraphs have each"
        sentences.append(f"Leaves out classes of whole hypergraphs ({rest:,}): {why}.")
    return AttributeSchema(
        codes, space and space.with_classes(hypergraphs, classes), classes if codes or space else {}
    ), sentences


def _are_vectors(hypergraphs: Sequence[Hypergraph]) -> bool:
    """A `position` can also be a player's, or a place in a queue."""
    return any(
        (c := each.attributes.nodes.get(POSITION)) and c.kind == ColumnKind.VECTOR for each in hypergraphs
    )


def _drawing_order(key: tuple[str, str]) -> tuple[int, bool, str]:
    part, name = key
    return list(PARTS).index(part), name not in (LABEL, DIRECTION), name


def _codes(hypergraphs: Sequence[Hypergraph], part: str, name: str) -> tuple[list[Code], str]:
    """The kind is judged on all the hypergraphs together: in a small one, categories look like free text."""
    lists = [values_of(each, part, name) for each in hypergraphs]
    items = list(itertools.chain.from_iterable(lists))
    given = [item for item in items if item is not None]
    types = set(map(type, given))
    if _ID_NAME.fullmatch(name):
        raise _NotModelled("it is an id")
    if len(given) < FEWEST:
        raise _NotModelled(f"fewer than {FEWEST} items have it")
    if types <= {int, float} and name != LABEL:
        return [_numbers(hypergraphs, part, name, items, None)], "numbers"
    if types <= {list, tuple} and len(lengths := set(map(len, given))) == 1:
        if not 0 < (length := lengths.pop()) <= MOST_DIMENSIONS:
            raise _NotModelled(f"vectors are learnt up to {MOST_DIMENSIONS} dimensions, and it has {length}")
        codes = [_numbers(hypergraphs, part, name, items, dimension) for dimension in range(length)]
        return codes, f"vectors of {length} numbers"
    if not all(map(is_plain, given)):
        raise _NotModelled("its values are nested")
    support = _support(hypergraphs, part, items)
    common = [value for value, count in support.most_common() if count >= FEWEST]
    common = [value for value in common if len(str(value)) <= LONGEST_CATEGORY]
    tally, variety = collections.Counter(given), sum(len(set(each) - {None}) for each in lists)
    is_varied = variety > _NAME_VARIETY * len(given) and len(given) > FEWEST * len(lists)
    if is_varied or 2 * sum(tally[value] for value in common) < len(given):
        raise _NotModelled("it holds names or free text, which could identify an item")
    if name != DIRECTION and 2 * len(_text_ids(hypergraphs).intersection(common)) > len(common):
        raise _NotModelled("it holds ids")
    kept = sorted(common[:MOST_CATEGORIES], key=lambda value: (type(value) is str, value))
    rare = f"; the {rest:,} rarest become missing values" if (rest := len(tally) - len(kept)) else ""
    return [Code(part, name, kept)], f"{len(kept)} categor{'ies' if len(kept) > 1 else 'y'}{rare}"


def _numbers(
    hypergraphs: Sequence[Hypergraph], part: str, name: str, items: list[Any], dimension: int | None
) -> Code:
    all_numbers = numbers_of(items, dimension)
    numbers = all_numbers[~np.isnan(all_numbers)]
    values, counts = np.unique(numbers, return_counts=True)
    repeated = np.isin(all_numbers, values[counts > 1]).tolist()
    support = _support(
        hypergraphs, part, [x if r else None for x, r in zip(all_numbers.tolist(), repeated, strict=True)]
    )
    holders = np.array([support.get(value, 1) for value in values.tolist()], int)
    # One item's number counts once however often it is repeated, or a mean of FEWEST could be that number.
    counts = np.where(is_common := holders >= FEWEST, counts, holders)
    order = np.argsort(-counts, kind="stable")[: min(_MOST_ATOMS, is_common.sum())]
    remaining = counts.sum() - counts[order].cumsum() + counts[order]
    chosen = np.sort(order[np.logical_and.accumulate(counts[order] >= _ATOM_SHARE * remaining)])
    atoms, counts[chosen] = values[chosen].tolist(), 0
    knots, bins = coding.smoothed(np.repeat(values, counts))
    if not (atoms or bins):
        raise _NotModelled(f"fewer than {FEWEST} items have a number there")
    return Code(part, name, atoms, True, knots, bins, bool(np.all(numbers % 1 == 0)), dimension)


def _support(hypergraphs: Sequence[Hypergraph], part: str, items: list[Any]) -> collections.Counter:
    """How many different nodes or hyperedges have each value; for incidences, the fewer of the two."""

    def holders(of: str) -> Iterator[Hashable]:
        for index, each in enumerate(hypergraphs):
            own: list[Hashable]
            if of == "edges":
                own = [(index, edge) for edge in each.edge_classes()[1].tolist()]
            else:  # One that is named is the same in every hypergraph.
                ids = range(each.num_nodes) if each.node_ids is None else each.node_ids
                own = [node if _is_name(node) else (index, node) for node in ids]
            ends = each.members if of == "nodes" else each.owners
            yield from map(own.__getitem__, ends.tolist()) if part == "incidences" else own

    def tally(of: str) -> collections.Counter:
        pairs = dict.fromkeys(zip(items, holders(of), strict=True))
        return collections.Counter(value for value, _ in pairs if value is not None)

    return tally("nodes") & tally("edges") if part == "incidences" else tally(part)


def _is_name(id: Hashable) -> bool:
    return isinstance(id, str) and len(id) > 1 and not id.isdecimal()


def _text_ids(hypergraphs: Sequence[Hypergraph]) -> set[Hashable]:
    lists = [ids for each in hypergraphs for ids in (each.node_ids, each.edge_ids) if ids is not None]
    return set(filter(_is_name, itertools.chain.from_iterable(lists)))
