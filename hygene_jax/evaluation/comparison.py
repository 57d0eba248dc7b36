"""Every metric for a set of samples, beside what real data and a null model score."""

import dataclasses
import functools
import html
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from hygene_jax.evaluation import (
    attributes,
    centrality,
    copies,
    cuts,
    graphs,
    metrics,
    spectrum,
    stand_ins,
    structure,
    two_sample,
    validity,
)
from hygene_jax.evaluation.meanings import SHARES, TABLES
from hygene_jax.evaluation.profile import Collection, Profile
from hygene_jax.evaluation.repeats import like_for_like
from hygene_jax.hypergraph import Hypergraph

FLOOR_COUNT = 32  # Real and null-model hypergraphs that are searched for copies.
MAIN_DISTANCES = ("node_deg", "edge_size", "spectral", "clustering", "mmd_ratio")
MAIN_OF_ONE = ("degree_ks", "size_ks", "pair_degree_ks", "intersection_ks", *stand_ins.SCALARS)


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """Figures by column and then by metric.

    The columns are `generated`, `real` and `null_model`. Real distances are those of as many training
    hypergraphs as there are samples; if there are too few, `generated_matched` scores that many samples.
    Real properties are the reference's own.
    """

    columns: dict[str, dict[str, float]]
    counts: dict[str, int]
    estimated: dict[str, str]  # How, for each metric that is not exact.
    sets: dict[str, list[Profile]]
    judgements: dict[str, two_sample.Judgement]  # By column, where the sets are large enough.
    repeats: str  # What was done about repeated hyperedges, if that needs saying.
    # Meanings by figure, for the columns of attributes that samples and reference both have.
    attributes: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def tables(self) -> dict[str, dict[str, str]]:
        return TABLES | ({"attribute": self.attributes} if self.attributes else {})

    def __repr__(self) -> str:
        main = ", ".join(f"{name} {self.cell('generated', name)}" for name in ("node_deg", "edge_size"))
        return f"<Comparison of {self.counts['generated']:,} with {self.counts['reference']:,} real: {main}>"

    def _repr_html_(self) -> str:
        tables = "".join(map(self.html_table, self.tables))
        return html_list(verdict(self)) + tables + html_list(self.notes())

    def table(self, names: Iterable[str]) -> tuple[list[str], dict[str, list[str]]]:
        """Column headings, and the formatted figures of those metrics that apply. `~` marks an estimate."""
        names = [name for name in names if name in self.columns["generated"]]
        shown = [column for column, scores in self.columns.items() if any(name in scores for name in names)]
        headings = {"generated_matched": f"first {self.counts.get('matched')}", "null_model": "null model"}
        rows = {name: [self.cell(column, name) for column in shown] for name in names}
        return [headings.get(column, column) for column in shown], rows

    def html_table(self, title: str) -> str:
        headings, rows = self.table(self.tables[title])
        head = "".join(tag("th", heading) for heading in [title, *headings])
        body = "".join(
            f"<tr><th>{tag('code', name)} {tag('span', self.tables[title][name])}</th>"
            f"{''.join(tag('td', cell) for cell in cells)}</tr>"
            for name, cells in rows.items()
        )
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def cell(self, column: str, name: str) -> str:
        if (value := self.columns[column].get(name)) is None:
            return "-"
        if name in SHARES:
            return f"{value:.1%}"
        digits = f"{value:,.0f}" if value >= 100 else f"{round(value, 12) + 0:.3g}"
        return "~" * (name in self.estimated) + digits

    def notes(self) -> list[str]:
        """What a reader needs to interpret the columns."""
        counts = self.counts
        notes = [f"Generated hypergraphs: {counts['generated']:,}. Reference: {counts['reference']:,}."]
        if "matched" in counts:
            notes.append(
                f"Real: the distances of {counts['matched']:,} of the {counts['train']:,} training "
                "hypergraphs, and the reference's own properties."
            )
        else:
            notes.append(
                "Real: the reference's own properties. Its distances need the training set (--train)."
            )
        if self.sets["train"] == self.sets["reference"]:
            notes.append("The reference is the training set, so real distances understate the noise floor.")
        if "generated_matched" in self.columns:
            notes.append(
                f"Distances fall as sets grow, so compare real with the column 'first {counts['matched']}'."
            )
        notes.append("Null model: the reference, rewired at random with every degree and size kept.")
        if self.attributes:
            notes.append("For attributes, the null model is the reference with each column shuffled.")
        for how in dict.fromkeys(self.estimated.values()):
            names = ", ".join(name for name in self.estimated if self.estimated[name] == how)
            notes.append(f"~ Estimated {how}: {names}.")
        return notes


@metrics.one_thread
def compare(
    generated: Collection,
    reference: Collection,
    train: Collection | None = None,
    valid: str | None = None,
    *,
    repeats: str | None = None,
    quick: bool = False,
) -> Comparison:
    """Scores samples against real hypergraphs. `quick` leaves out the slow figures that no verdict uses."""
    sets, about_repeats = like_for_like(generated, reference, train, repeats)
    generated, reference, known = sets["generated"], sets["reference"], sets.setdefault("train", [])
    rng = np.random.default_rng(0)
    null = [profile.rewired(rng) for profile in itertools.islice(itertools.cycle(reference), len(generated))]
    sets["null_model"] = null
    scorer = Scorer(reference, known, valid, quick, max(p.hypergraph.num_nodes for p in generated))
    counts = {"generated": len(generated), "reference": len(reference)}
    columns = {"generated": scorer.properties(generated) | scorer.distances(generated)}
    real = []
    if known:
        counts |= {"train": len(known), "matched": min(len(known), len(generated))}
        real = [known[index] for index in np.sort(rng.choice(len(known), counts["matched"], replace=False))]
        if len(real) < len(generated):
            columns["generated_matched"] = scorer.distances(generated[: len(real)])
    columns["real"] = (scorer.distances(real) if real else {}) | scorer.properties(reference, is_floor=True)
    columns["null_model"] = scorer.distances(null) | scorer.properties(null, is_floor=True)
    estimated = _estimates(generated + reference + real + null, columns["generated"])
    meanings = _score_attributes(
        columns, *([p.hypergraph for p in each] for each in (generated, reference, real))
    )
    return Comparison(columns, counts, estimated, sets, _judgements(sets, real), about_repeats, meanings)


def _score_attributes(
    columns: dict[str, dict[str, float]],
    generated: list[Hypergraph],
    reference: list[Hypergraph],
    real: list[Hypergraph],
) -> dict[str, str]:
    """Adds the figures to `columns`, and returns their meanings."""
    ours, rng = attributes.score(generated, reference), np.random.default_rng(0)
    if not (figures := ours.distances | ours.properties):
        return {}
    null = attributes.score([attributes.shuffled(each, rng) for each in reference], reference)
    floor = attributes.score(real, reference).distances | attributes.score(reference, reference).properties
    columns["generated"] |= figures
    for column, scores in (("real", floor), ("null_model", null.distances | null.properties)):
        columns[column] |= {name: value for name, value in scores.items() if name in figures}
    return {name: meaning for name, meaning in ours.meanings.items() if name in figures}


def verdict(comparison: Comparison) -> list[str]:
    """A few lines: the main scores beside their floor, what differs most, and whether samples are copies."""
    ours, cell, judgements = comparison.columns["generated"], comparison.cell, comparison.judgements
    is_one = comparison.counts["reference"] == 1
    has_floor = "matched" in comparison.counts and comparison.sets["train"] != comparison.sets["reference"]
    floor = "real" if has_floor else "null_model"
    names = [name for name in (MAIN_OF_ONE if is_one else MAIN_DISTANCES) if name in ours]
    # Only figures taken at equal set sizes compare.
    column = "generated_matched" if has_floor and "generated_matched" in comparison.columns else "generated"
    scores = ", ".join(f"{name} {cell(column, name)} ({cell(floor, name)})" for name in names)
    beside = "other real data" if has_floor else "a rewiring that keeps degrees and sizes"
    lines = [
        *filter(None, [comparison.repeats]),
        f"Distances to the real data (in brackets, {beside}): {scores}.",
    ]
    if "valid" in ours:
        lines.append(f"Valid: {cell('generated', 'valid')} (real: {cell('real', 'valid')}).")
    if judgements:
        control = f"; real against real: {judgements['real']}" if "real" in judgements else ""
        lines.append(f"A classifier's accuracy, where 0.5 is a guess: {judgements['generated']}{control}.")
        found = judgements["generated"]
        is_clear = found.accuracy > 0.5 + 2 * found.noise
        differing = [*map(str, found.giveaways), *([] if is_clear else ["all within the noise"])]
    elif is_one:  # These all lie between 0 and 1.
        differing = [
            f"{name} ({cell('generated', f'mean_{name}')} for {cell('real', f'mean_{name}')})"
            if name in stand_ins.SCALARS
            else f"{name} ({cell('generated', name)})"
            for name in sorted(names, key=lambda name: -ours[name])[:3]
        ]
    else:
        sets = comparison.sets
        differing = [str(each) for each in two_sample.largest_gaps(sets["generated"], sets["reference"])]
    lines.append(f"What differs most (generated for real): {', '.join(differing)}.")
    return [*lines, _about_copies(comparison)]


def tag(name: str, text: object) -> str:
    return f"<{name}>{html.escape(str(text))}</{name}>"


def html_list(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(tag('li', line) for line in lines)}</ul>"


class Scorer:
    """Scores any set by the metrics that suit one reference."""

    def __init__(
        self, reference: list[Profile], train: list[Profile], valid: str | None, quick: bool, largest: int
    ) -> None:
        self.reference, self.train, self.valid, self.quick = reference, train, valid, quick
        self.is_one = len(reference) == 1
        sizes = set(np.flatnonzero(metrics.size_counts(reference)))
        largest = max(largest, *(p.hypergraph.num_nodes for p in reference + train))
        self.are_meshes = sizes == {3}
        self.are_graphs = sizes == {2} and not self.is_one and largest <= graphs.MAX_NODES
        self._described = functools.cache(graphs.describe)

    def distances(self, each: list[Profile]) -> dict[str, float]:
        scores = metrics.core_metrics(each, self.reference)
        if not self.quick:
            scores |= metrics.centrality_metrics(each, self.reference)
        if not (self.quick and self.is_one):
            scores |= metrics.structure_metrics(each, self.reference)
        if self.is_one:
            scores |= stand_ins.distances(each, self.reference[0])
        if self.are_graphs:
            scores |= self._mmds(each)
            if self.train and self.train != self.reference:
                scores["mmd_ratio"] = graphs.ratio(scores, self._mmds(self.train))
        return scores

    def properties(self, each: list[Profile], is_floor: bool = False) -> dict[str, float]:
        scores = metrics.shares(each, valid=self.valid)
        # A single reference is what its stand-ins were learnt from.
        originals = self.train or (self.reference if self.is_one else [])
        if originals and not (is_floor and self.quick):
            found = copies.find(each[:FLOOR_COUNT] if is_floor else each, originals)
            scores |= {name: float(x.mean()) for name, x in found._asdict().items() if np.isfinite(x).all()}
            scores["novel"] = 1 - scores["copied"]
        if self.train:
            scores["near_copy"] = metrics.near_copy_distance(each, self.train)
        if self.are_meshes:
            scores["manifold"] = metrics.manifold_share(each)
        if self.are_graphs and self.train and self.valid:
            scores["vun"] = graphs.vun(each, self.train, validity.TESTS[self.valid])
        if self.is_one:
            scores |= stand_ins.figures(each, self.quick)
            cuttable = [p.hypergraph for p in (each[:1] if is_floor else each)]
            if not self.quick and all(map(cuts.can_cut, [self.reference[0].hypergraph, *cuttable])):
                rows = list(map(cuts.cuts, cuttable))
                scores |= {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
        return scores

    def _mmds(self, each: list[Profile]) -> dict[str, float]:
        return graphs.mmds(list(map(self._described, each)), list(map(self._described, self.reference)))


def _about_copies(comparison: Comparison) -> str:
    ours, total = comparison.columns["generated"], comparison.counts["generated"]
    if "copied" not in ours:
        return "Copies: not checked, which needs the training set (--train)."
    copied, identical = (round(ours[name] * total) for name in ("copied", "identical"))
    if not copied:
        return f"Copies: none found in {total:,} sample{'s' * (total > 1)}."
    kinds = f"near-copies: {copied - identical:,}; exact: {identical:,}"
    return f"Copies: {copied:,} of {total:,} samples copy the real data ({kinds})."


def _judgements(sets: dict[str, list[Profile]], real: list[Profile]) -> dict[str, two_sample.Judgement]:
    """Without other real hypergraphs, real against real is one half of the reference against the other."""
    generated, reference = sets["generated"], sets["reference"]
    if min(len(generated), len(reference)) < two_sample.FEWEST:
        return {}
    judgements = {"generated": two_sample.judge(generated, reference)}
    if len(real) < two_sample.FEWEST or sets["train"] == reference:
        shuffled = [reference[index] for index in np.random.default_rng(0).permutation(len(reference))]
        real, reference = shuffled[::2][: len(generated)], shuffled[1::2]
    if len(reference) >= two_sample.FEWEST:
        shuffled = [real[index] for index in np.random.default_rng(0).permutation(len(real))]
        judgements["real"] = two_sample.judge(shuffled, reference)
    return judgements


def _estimates(measured: Sequence[Profile], scores: dict[str, float]) -> dict[str, str]:
    how: dict[str, str] = {}
    if any(spectrum.is_large(p.hypergraph) for p in measured):
        method = f"by Lanczos quadrature where nodes and hyperedges both pass {spectrum.DENSE_LIMIT:,}"
        how |= dict.fromkeys(["spectral", "near_copy"], method)
    if any(p.distinct.num_edges > centrality.EXACT_LIMIT for p in measured):
        method = f"from sampled sources where distinct hyperedges pass {centrality.EXACT_LIMIT:,}"
        how |= dict.fromkeys(metrics.CENTRALITIES, method)
    if any(p.hypergraph.num_nodes > structure.DISTANCE_SOURCES for p in measured):
        how["effective_diameter"] = "from sampled sources"
    sampled = "by sampling where adjacent pairs are too many"
    if any(p.cliques.estimated for p in measured):
        names = "clustering", "mean_clustering", "overlap", "density", "overlapness"
        how |= dict.fromkeys(names, sampled)
    if any(structure.is_sampled(p.hypergraph.sizes, p.hypergraph.num_nodes) for p in measured):
        how["pair_degree_ks"] = sampled
    if any(structure.is_sampled(p.hypergraph.degrees, p.hypergraph.num_edges) for p in measured):
        how["intersection_ks"] = sampled
    return {name: method for name, method in how.items() if name in scores}
