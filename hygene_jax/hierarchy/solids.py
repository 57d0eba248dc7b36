"""The boundary of a mesh of tetrahedra, and the merges that leave it a solid of the same topology."""

import numpy as np
from jaxtyping import Bool, Int
from scipy import sparse

from hygene_jax.hierarchy.links import LinkGraph
from hygene_jax.hypergraph import Hypergraph, node_codes, subsets

Faces = Int[np.ndarray, "faces 3"]


def boundary(mesh: Hypergraph) -> Faces:
    """The faces of only one tetrahedron."""
    faces = subsets(mesh.of_size(4), 3)
    _, first, uses = np.unique(node_codes(faces).sum(axis=1), return_index=True, return_counts=True)
    return faces[first[uses == 1]]


def lie_on(faces: Faces, pairs: Int[np.ndarray, "2 pairs"]) -> Bool[np.ndarray, " pairs"]:
    """Whether each pair is a side of a face or, if it names one node twice, a corner."""
    codes = node_codes(faces)
    return np.isin(node_codes(pairs).sum(axis=0), np.append(subsets(codes, 2).sum(axis=1), 2 * codes))


def keeps_solid(mesh: Hypergraph, links: LinkGraph) -> Bool[np.ndarray, " links"]:
    """The link condition (Dey et al. 1999): what forms a simplex with each end does so with both.

    The outside counts as one more node, with a tetrahedron on each face of the boundary.
    """
    outer = boundary(mesh)
    corners = np.vstack([mesh.of_size(4), np.insert(outer, 3, mesh.num_nodes, axis=1)])
    simplices = [subsets(corners, size) for size in (2, 3, 4)]
    nodes = np.concatenate([each.ravel() for each in simplices])
    rests = [(each.sum(axis=1, keepdims=True) - each).ravel() for each in map(node_codes, simplices)]
    numbers = np.unique(np.concatenate(rests), return_inverse=True)[1]
    completes = sparse.csr_array((np.ones(len(nodes), bool), (nodes, numbers)))
    one, other = (completes[end] for end in links.ends)
    # Both ends form one with each tetrahedron round their link, and with as many triangles.
    return one.multiply(other).sum(axis=1) == 2 * (links.shared + 2 * lie_on(outer, links.ends))
