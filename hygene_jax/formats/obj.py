"""Wavefront OBJ meshes: a node for each `v` statement and a hyperedge for each `f`."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from hygene_jax.formats import ids
from hygene_jax.formats.extras import POSITION, with_extras
from hygene_jax.formats.off import CORNER_ORDER
from hygene_jax.formats.source import Source, shown
from hygene_jax.hypergraph import Hypergraph


def parse(source: Source) -> list[Hypergraph]:
    coordinates: list[float] = []
    corners: list[int] = []
    sizes, face_lines = [], []
    others: dict[str, None] = {}
    for line, (keyword, *cells) in _statements(source.text):
        keyword = keyword.lower()
        try:
            if keyword == "v":
                x, y, z = cells[:3]
                coordinates += (float(cell.replace(",", ".")) for cell in (x, y, z))
            elif keyword in ("f", "fo"):
                # "3/1/2" is vertex 3, and -1 is the latest vertex.
                face = [int(cell.partition("/")[0]) for cell in cells]
                corners += (corner + len(coordinates) // 3 + 1 if corner < 0 else corner for corner in face)
                sizes.append(len(face))
                face_lines.append(line)
            elif keyword[0].isalpha() or not coordinates:
                others[keyword] = None
            else:
                raise source.error(f"{shown(keyword)} begins no OBJ statement", line)
        except ValueError:
            expected = "three coordinates" if keyword == "v" else "vertex numbers"
            raise source.error(f"expected {expected}, not {shown(' '.join(cells))}", line) from None
    num_nodes = len(coordinates) // 3
    if not num_nodes:
        raise source.error("no vertices: an OBJ file lists them on lines like 'v 0 0 1'", 1)
    edges = ids.owners_of(np.array(sizes, np.int64))
    if corners and not 1 <= min(corners) <= max(corners) <= num_nodes:
        first = next(index for index, corner in enumerate(corners) if not 1 <= corner <= num_nodes)
        raise source.error(f"a corner is not among the vertices 1 to {num_nodes}", face_lines[edges[first]])
    if others.keys() & {"l", "p", "curv", "surf"}:
        source.note("lines, points and free-form shapes are not faces, and were skipped")
    nodes = np.array(corners, np.int64) - 1
    hypergraph = ids.assemble(nodes, edges, range(1, num_nodes + 1), range(len(sizes)))
    unread = (CORNER_ORDER, *(f"{shown(keyword)} lines" for keyword in list(others)[:10]))
    return [with_extras(hypergraph, nodes={POSITION: np.reshape(coordinates, (-1, 3))}, unread=unread)]


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    # A spreadsheet's separator shows after the keyword; any other comma is a decimal comma.
    if separator := re.search(r'^"?[vV]"?([,;|])', text, re.MULTILINE):
        text = text.replace(separator[1], " ")
    cells: list[str] = []
    for line, row in enumerate([*text.replace('"', " ").split("\n"), ""], 1):
        row = row.partition("#")[0].rstrip()
        # Only geometry is continued: a material's path may end in a backslash.
        if row.endswith("\\") and (
            cells or row.split()[0].lower() in ("v", "f", "fo", "l", "p", "curv", "surf")
        ):
            cells += row[:-1].split()
        elif cells := cells + row.split():
            yield line, cells
            cells = []
