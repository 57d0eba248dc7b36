"""Geomview's OFF meshes: a node for each vertex record and a hyperedge for each face."""

from __future__ import annotations

import dataclasses
import re
from typing import TYPE_CHECKING

import numpy as np

from hygene_jax.formats import ids
from hygene_jax.formats.extras import POSITION, with_extras
from hygene_jax.formats.source import Source
from hygene_jax.formats.table import Table, split_numbers
from hygene_jax.hypergraph import Hypergraph, ranges

if TYPE_CHECKING:
    from jaxtyping import Int

# ModelNet glues the counts to the keyword: "OFF490 518 0".
KEYWORD = re.compile(
    r'^[ \t"]*(ST)?(C)?(N)?(4)?(n)?(?:OFF|off|Off)(?=[\d\s,;"]*(?:#|$|BINARY))', re.MULTILINE
)
CORNER_ORDER = "the order of each face's corners"


def parse(source: Source) -> list[Hypergraph]:
    text, keyword = source.text, KEYWORD.search(source.text[:10_000])
    textured, coloured, normals, homogeneous, any_dimension = map(
        bool, keyword.groups() if keyword else [""] * 5
    )
    if keyword:
        if re.search(r"^[ \t]*[^#\s]", text[: keyword.start()], re.MULTILINE):
            source.note("skipped the text above the OFF keyword", source.line_at(keyword.start()))
        text = "\n" * text.count("\n", 0, keyword.start()) + text[keyword.end() :]
    if re.search(r"^[ \t]*-?\d+,\d+[ \t;]+-?\d", text, re.MULTILINE):
        text = text.replace(",", ".")  # Decimal commas, from an exporter that followed its locale.
    table = split_numbers(dataclasses.replace(source, text=text))
    header_rows = 2 if any_dimension and len(table) and table.sizes[0] == 1 else 1
    header = table[:header_rows].naturals().tolist()
    line = int(table.lines[0]) if header else 1
    dimension = (header.pop(0) if any_dimension and header else 3) + homogeneous
    if len(header) not in (2, 3) or not 1 <= dimension <= 100:
        raise source.error("expected the counts of an OFF file: vertices, faces and edges", line)
    num_nodes, num_faces = header[:2]
    source.check_count("nodes", num_nodes, line)
    source.check_count("hyperedges", num_faces, line)

    body = table[header_rows:]
    if len(body) == num_nodes + num_faces and (body.sizes[:num_nodes] >= dimension).all():
        vertices, faces = body.offsets[:num_nodes], body.offsets[num_nodes:-1]
        sizes = body.naturals(faces)
        body[num_nodes:].require(
            body.sizes[num_nodes:] > sizes, "the face has fewer corners than it declares"
        )
    else:
        width = dimension + 3 * normals + 4 * coloured + 2 * textured
        if (found := _wrapped_faces(body, num_nodes * width, num_faces)) is None:
            body.require(body.sizes[:num_nodes] >= dimension, f"a vertex needs {dimension} coordinates")
            message = f"the header declares {num_nodes:,} vertices and {num_faces:,} faces, "
            raise source.error(message + f"but {len(body):,} lines follow it", line)
        vertices, faces = np.arange(num_nodes) * width, found
        sizes = body.naturals(faces)
    coordinates = body.numbers((vertices[:, None] + np.arange(dimension)).ravel()).reshape(-1, dimension)
    positions = ranges(faces + 1, sizes)
    corners = body.naturals(positions)
    if (outside := corners >= num_nodes).any():
        raise body.error_at(f"is no vertex: they run from 0 to {num_nodes - 1}", positions[outside.argmax()])
    hypergraph = ids.assemble(corners, ids.owners_of(sizes), range(num_nodes), range(num_faces))
    has_more = len(body.values) > coordinates.size + num_faces + len(corners)
    unread = (CORNER_ORDER, *["colours, normals or texture coordinates"] * has_more)
    return [with_extras(hypergraph, nodes={POSITION: coordinates}, unread=unread)]


def _wrapped_faces(body: Table, start: int, count: int) -> Int[np.ndarray, " faces"] | None:
    """Where each face starts when records are not one a line; a face's colour runs to the end of its line."""
    faces = []
    row = int(np.searchsorted(body.offsets, start))
    if row > len(body) or body.offsets[row] != start:
        return None
    while row < len(body):
        first = int(body.offsets[row])
        if body.values[first] < 0:
            return None
        faces.append(first)
        row = int(np.searchsorted(body.offsets, first + 1 + body.values[first]))
    return np.array(faces, np.int64) if len(faces) == count and row == len(body) else None
