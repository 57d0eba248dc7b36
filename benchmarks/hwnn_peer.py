"""Times an epoch of the authors' HWNN. `hwnn_speed` runs this with the interpreter that has PyTorch."""

import json
import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch


def main(checkout: str, data: str, width: str) -> None:
    arrays = {name: torch.from_numpy(array) for name, array in np.load(data).items()}
    features, labels, train = arrays["features"], arrays["labels"], arrays["train"]
    model = runpy.run_path(str(Path(checkout, "HWNN.py")))["HWNN"](
        SimpleNamespace(filters=int(width), dropout=0.5),
        *features.shape,
        int(labels.max()) + 1,
        torch.device("cpu"),
        SimpleNamespace(hypergraph_snapshot=[{"Theta": arrays["theta"]}]),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=0.001, weight_decay=0.0001)
    for _ in range(2):  # The first warms up.
        wall, cpu = time.perf_counter(), time.process_time()
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(features)[train], labels[train]).backward()
        optimiser.step()
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))


if __name__ == "__main__":
    main(*sys.argv[1:])
