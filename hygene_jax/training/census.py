"""Learning what can be counted about a training set, before the network learns the rest."""

import dataclasses
import itertools

import numpy as np

from hygene_jax.absorbing.features import RETIRED
from hygene_jax.batching.chunks import BatchMaker, Survey
from hygene_jax.config.settings import Settings
from hygene_jax.datasets.census import Census, Implied
from hygene_jax.datasets.holdout import Dataset
from hygene_jax.errors import UserError
from hygene_jax.hierarchy.births import SIZE_BORN
from hygene_jax.hierarchy.flaws import count_flaws
from hygene_jax.hierarchy.level import Level
from hygene_jax.laws.colouring import colours_of
from hygene_jax.laws.complexes import condensed
from hygene_jax.laws.lawbook import find_implied, find_laws


def as_taught(dataset: Dataset, implied: Implied | None) -> Dataset:
    if not implied:
        return dataset
    return dataset._replace(
        hypergraphs=[[condensed(part, implied) for part in each] for each in dataset.hypergraphs]
    )


def take_census(dataset: Dataset, settings: Settings) -> tuple[Census, Survey]:
    components, is_paper = list(itertools.chain(*dataset.hypergraphs)), settings.diffusion.kind == "edm"
    laws, births = find_laws(components, "off" if is_paper else settings.coarsening.births)
    if settings.laws and not is_paper and (implied := find_implied(components, laws)):
        whole = Census.of(dataset.hypergraphs, {})
        census, survey = take_census(as_taught(dataset, implied), settings)
        return dataclasses.replace(
            census, all_edges=whole.all_edges, implied=implied, whole=whole.limits
        ), survey
    is_uniform = births == "off" or all((each.sizes == SIZE_BORN[births]).all() for each in components)
    settings, roots, flawed = settings.with_births(births), [], []
    if not is_uniform or (settings.coarsening.keeps_topology and not laws):
        raise UserError(f"coarsening.births={births} does not fit this data; auto chooses one that does")
    survey = BatchMaker(dataset.training_parts(), settings).survey()
    densities = survey.densities
    if births != "off":
        # Without budgets for hyperedges, the only density that binds is that of the whole.
        densities = {
            "inner_density": max(len(each.edge_classes()[0]) / (each.num_nodes - 1) for each in components)
        }
    if births == "triangles":
        flawed = count_flaws(Level.finest([each.merge_repeats()[0] for each in components])).tolist()
    if settings.coarsening.keeps_topology:
        level = BatchMaker(dataset._replace(held_out=[], regions={}).training_parts(), settings).roots()
        roots = [
            {
                "hyperedges": level.hypergraph(graph).hyperedges(),
                "budgets": level.node_budgets[level.node_graph == graph].tolist(),
                "class": int(level.classes[graph]),
            }
            for graph in range(level.num_graphs)
        ]
    has_colours = any(law.has_colours for law in laws)
    return Census.of(
        dataset.hypergraphs,
        densities,
        laws=[law.name for law in laws],
        births=births,
        roots=roots,
        flaws=flawed,
        colours=[np.bincount(colours_of(each)).tolist() for each in components] if has_colours else [],
        retired=list(RETIRED),
        classes=list(dataset.classes),
        class_of=dataset.class_of if dataset.classes else [],
    ), survey
