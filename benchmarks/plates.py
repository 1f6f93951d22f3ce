"""Train `--model heatmap` on 3,000 generated plates at 720×1160, and score 500 fresh ones."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import MINILEARN, time_command, time_training, write_record

WRITE_PLATES_SCRIPT = """
import sys
from minilearn.plates import write_plates
print(write_plates(sys.argv[1], int(sys.argv[2]), seed=int(sys.argv[3])))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    seeds, runs = parser.parse_args().seeds, []
    with tempfile.TemporaryDirectory() as directory:
        train_csv, test_csv = (
            time_command(sys.executable, "-c", WRITE_PLATES_SCRIPT, Path(directory, name), count, seed).output.strip()
            for name, count, seed in [("known", 3000, 0), ("fresh", 500, 1)]
        )
        for seed in seeds:
            run = time_training(train_csv, out := Path(directory, str(seed)), seed, "--model", "heatmap")
            scores = json.loads(time_command(MINILEARN, "evaluate", out, test_csv).output)
            runs.append({"seed": seed, "test_rmse": round(scores["rmse"], 2), **run})
    write_record("plates", {"options": "--model heatmap", "runs": runs})


if __name__ == "__main__":
    main()
