"""Train the default keypoint model and `--model heatmap` on small data sets, and score fresh images."""

import argparse
import json
import tempfile
from pathlib import Path

from keypoint_scenes import write_faces, write_scenes
from measure import MINILEARN, time_command, time_training, write_record

SCENES = ("plates", "rodent")
MODELS = {"default": (), "heatmap": ("--model", "heatmap")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a directory of JPEG photos, for the synthetic scenes' backgrounds")
    parser.add_argument("--faces", type=Path, help="the directory examples/faces of dlib's source")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments, runs = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        directory, splits = Path(name), ("train", "test")
        tables = {case: [write_scenes(case, split, arguments.photos, directory) for split in splits] for case in SCENES}
        if arguments.faces:
            tables["faces"] = [write_faces(split, arguments.faces, directory) for split in splits]
        for case, (train_csv, test_csv) in tables.items():
            for seed in arguments.seeds:
                for model, options in MODELS.items():
                    run = time_training(train_csv, out := directory / f"{case}-{model}-{seed}", seed, *options)
                    scores = json.loads(time_command(MINILEARN, "evaluate", out, test_csv).output)
                    errors = {f"test_{key}": round(scores[key], 2) for key in ("rmse", "median_error", "baseline")}
                    interval = [round(bound, 2) for bound in scores["interval"]]
                    runs.append({"data": case, "model": model, **errors, "test_interval": interval, **run})
    write_record("keypoints", {"runs": runs})


if __name__ == "__main__":
    main()
