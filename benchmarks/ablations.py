"""Short runs of equal length, each with one setting changed.

python -m benchmarks.ablations paper|ours|inputs|learning [--runs=DIR] [--sets=tree,sbm]

`paper` has the paper's two ablations, `ours` switches off each departure from the paper, `inputs` leaves
out single features, and `learning` trains a narrow :paper preset.
"""

import argparse
import json
from pathlib import Path

import hygene_jax
from benchmarks import quality, runs
from hygene_jax.datasets import synthetic
from hygene_jax.defaults import PAPER_COARSENING
from hygene_jax.evaluation import metrics, validity

# With the laws off and by growth alone, so that what is scored is what the network learned.
SHORT = {"train.steps": 1000, "train.validation_samples": 2, "laws": False}
SHORT |= {"steering": False, "redraws": 0}
# Two dozen calls a level, which is about twice what the default makes.
EDM = {"diffusion.kind": "edm", "diffusion.steps": 12, "diffusion.churn": 4}
PAIR_ORDER = [f"coarsening.{key}" for key in ("skip_probability", "cost_noise", "link_bias", "persistence")]
# It comes close to the test for a valid tree.
TELLING = ["nodes_beyond_edges"]
NARROW = {
    "model.width": 96,
    "model.layers": 6,
    "model.dropout": 0,
    "diffusion.steps": 48,
    "diffusion.churn": 20,
    "batch.examples": 0,
    "train.steps": 48_000,
    "train.optimizer": "muon",
    "train.learning_rate": 0.0007,
    "train.warmup": 100,
    "train.decay": 0.7,
    "train.clip_norm": 1,
    "train.average_decays": (0.999,),
    "train.validate_every": 12_000,
    "train.validation_samples": 16,
}
TABLES = {
    "paper": {
        "default": {},
        "no bound on hyperedge clusters": {"coarsening.max_cluster": 32},
        "random coarsening": {"coarsening.cost": "random"},
    },
    "ours": {
        "default": {},
        "Adam": {"train.optimizer": "adam", "train.learning_rate": 0.003},
        "no overlap features": {"model.partners": 0},
        "the paper's order of pairs": {key: PAPER_COARSENING[key] for key in PAIR_ORDER},
        "no balancing": {"coarsening.balance": False},
        "no leaf merging": {"coarsening.merge_leaves": False},
        "no extra coarse levels": {"batch.repeat_coarse": False},
        "no probability floor": {"diffusion.probability_floor": 0},
        "no weights for large budgets": {"diffusion.heaviest_weight": 1},
        "no constraints from the data's ranges": {
            "model.without": "sizes_stay_in_range,degrees_stay_in_range"
        },
        "EDM, without budgets or rules": EDM,
        "EDM, perturbed expansion": EDM | {"coarsening.perturbation": 0.5, "batch.max_size": 4096},
        "EDM, Local PPGN with SignNet": EDM | {"model.kind": "local_ppgn", "model.width": 32},
    },
    "inputs": {"default": {}} | {f"no {name}": {"model.without": name} for name in TELLING},
    "learning": {"narrow :paper": NARROW},
}
SETS = {"paper": "tree,sbm,ego,erdos_renyi", "ours": "tree,sbm", "inputs": "tree,sbm,ego", "learning": "tree"}


def held_out_loss(workdir: Path) -> str:
    lines = map(json.loads, (workdir / "metrics.jsonl").read_text().splitlines())
    return f"{min(line['validation/loss'] for line in lines if 'validation/loss' in line):.4f}"


def row(table: str, name: str, label: str, folder: Path) -> list:
    workdir = folder / "-".join([name, *"".join(c for c in label if c not in ",:'").split()])
    config, count = (f"{name}:paper", 40) if table == "learning" else (name, 128)
    cost = runs.train(config, workdir, SHORT | TABLES[table][label]).cpu_seconds
    # The narrow :paper run is scored as the baselines are.
    reference = synthetic.splits(name).test if table == "learning" else quality.fresh(name, count, 3)
    samples = quality.draw(hygene_jax.load(workdir), reference, count)
    scores = metrics.core_metrics(samples, reference) | metrics.shares(
        samples, valid=name if name in validity.TESTS else None
    )
    return [
        name,
        label,
        *map(scores.get, ("valid", "node_deg", "edge_size", "spectral")),
        held_out_loss(workdir),
        round(cost),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--runs", type=Path, default=Path("runs/ablations"))
    parser.add_argument("--sets")
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    names = (options.sets or SETS[options.table]).split(",")
    rows = (
        row(options.table, name, label, options.runs) for name in names for label in TABLES[options.table]
    )
    runs.print_table(
        ["set", "setting", "valid", "NodeDeg", "EdgeSize", "Spectral", "held-out loss", "CPU seconds"], rows
    )


if __name__ == "__main__":
    main()
