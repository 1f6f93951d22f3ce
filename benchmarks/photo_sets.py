"""Score and time `minilearn train` on a directory of photo data sets, beside fastai and scikit-learn.

Each data set in DATASETS holds `train` and one of `test`, `valid` and `val`, with a directory for every class. Each
side is one whole process, imports and scoring included. Download the weights first, or the first run pays for them.
`make bench DATASETS=DIRECTORY` runs this, and the record in nbs/results/peers is named after DIRECTORY.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

from measure import BENCHMARK_DIRECTORY, time_command, time_training, write_record

PEER_SCRIPTS = {"fastai": "fastai_fine_tune.py", "scikit-learn": "sklearn_probe.py"}
SIDES = ("minilearn", *PEER_SCRIPTS)


def run_side(side: str, dataset: Path) -> dict[str, Any]:
    """The held-out accuracy and the cost of one side on `dataset`."""
    if side == "minilearn":
        with tempfile.TemporaryDirectory() as directory:
            run = time_training(dataset, Path(directory, "run"), seed=0)
        accuracy = run.get("test_accuracy", run.get("valid_accuracy"))
        return {"accuracy": accuracy, "seconds": run["seconds"], "cpu_seconds": run["cpu_seconds"]}
    timing = time_command(sys.executable, BENCHMARK_DIRECTORY / PEER_SCRIPTS[side], dataset)
    accuracy = round(json.loads(timing.output.splitlines()[-1])["accuracy"], 4)
    return {"accuracy": accuracy, "seconds": timing.seconds, "cpu_seconds": timing.cpu_seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", type=Path, metavar="DATASETS")
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    args = parser.parse_args()
    if not (datasets := sorted(path.parent for path in args.datasets.glob("*/train"))):
        parser.error(f"{args.datasets} holds no data set: no subdirectory has a train directory.")
    runs = [{"dataset": path.name, "side": side, **run_side(side, path)} for path in datasets for side in args.sides]
    totals = {
        side: {
            "mean_accuracy": round(fmean(run["accuracy"] for run in runs if run["side"] == side), 4),
            "total_seconds": round(sum(run["seconds"] for run in runs if run["side"] == side), 1),
        }
        for side in args.sides
    }
    write_record(f"peers/{args.datasets.resolve().name}", {"runs": runs, "totals": totals})
    print(json.dumps(totals, indent=1))


if __name__ == "__main__":
    main()
