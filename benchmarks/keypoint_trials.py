"""Score variants of the keypoint recipe on validation images, and add them to the record of earlier trials."""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import timm
import torch
from keypoint_scenes import CASES, write_faces, write_scenes
from measure import RESULTS, write_record

from minilearn.cascade import cascade_learner, cascade_preprocess
from minilearn.core import set_seed
from minilearn.data import ImageData
from minilearn.keypoints import keypoint_learner, keypoint_preprocess, pixel_distances
from minilearn.learner import Learner
from minilearn.sources import open_source
from minilearn.tta import TTA

GROSS_ERROR = 25  # pixels
FACE_FOLD_COUNT = 3
VARIANTS: dict[str, dict[str, Any]] = {  # the options of `cascade_learner`, or of `keypoint_learner`
    "heatmap": {},
    "cascade": {},
    "random-weights": {},
}


def load_folds(case: str, variant: str, arguments: argparse.Namespace) -> list[ImageData]:
    """Each fit's data. Scenes train on what `minilearn train` would, and validate on 300 others."""
    if case == "faces":
        source = open_source(write_faces("train", arguments.faces, arguments.cache))
    else:
        source = open_source(write_scenes(case, "train", arguments.photos, arguments.cache))
    get_preprocess = keypoint_preprocess if variant == "heatmap" else cascade_preprocess
    preprocess = get_preprocess(source.channels, source.height, source.width)
    if case == "faces":
        data = source.load(preprocess, valid_fraction=0)
        folds = data.get_folds(FACE_FOLD_COUNT)
        return [replace(data, train=data.train.subset(train), valid=data.train.subset(valid)) for train, valid in folds]
    valid_source = open_source(write_scenes(case, "valid", arguments.photos, arguments.cache))
    return [replace(source.load(preprocess), valid=valid_source.load(preprocess, valid_fraction=0).train)]


def build_learner(data: ImageData, variant: str) -> Learner:
    options = {"progress": False, **VARIANTS[variant]}
    if variant == "heatmap":
        return keypoint_learner(data, **options)
    if variant != "random-weights":
        return cascade_learner(data, **options)
    with patch("minilearn.cascade.load_pretrained_weights", lambda backbone, **_: build_random_weights(backbone, data)):
        return cascade_learner(data, **options)


def build_random_weights(backbone: Any, data: ImageData) -> dict[str, torch.Tensor]:
    """An untrained state dict. Its batch norms have the data's statistics, since the recipe does not update them."""
    model = timm.create_model(backbone.name)
    mean, std = (torch.tensor(backbone.config[key])[:, None, None] for key in ("mean", "std"))
    images = (torch.nn.functional.avg_pool2d(data.train[:16][0], 2) - mean) / std
    torch.optim.swa_utils.update_bn([images], model)
    return model.state_dict()


def run_trial(case: str, variant: str, seed: int, arguments: argparse.Namespace) -> list[dict[str, Any]]:
    """One row of scores for each way to predict with the trained model."""
    distances: dict[str, list[torch.Tensor]] = {}
    cpu_seconds = 0.0
    for data in (folds := load_folds(case, variant, arguments)):
        set_seed(seed)
        start = time.process_time()
        learn = build_learner(replace(data, valid=None), variant)
        learn.fit()
        cpu_seconds += (time.process_time() - start) / len(folds)
        model = learn.model.eval()
        predictors = {"full": model, "tta": TTA(model, target="points", labels=data.labels)}
        if variant != "heatmap":
            predictors["coarse"] = model.locate_points
        for name, predictor in predictors.items():
            with torch.no_grad():
                preds = torch.cat([predictor(data.valid[rows][0]) for rows in torch.arange(len(data.valid)).split(8)])
            distances.setdefault(name, []).append(pixel_distances(preds, data.valid.y, data.valid.original_sizes()))
    trial = {"data": case, "variant": variant, "seed": seed, "cpu_seconds": round(cpu_seconds)}
    return [trial | {"prediction": name} | summarize_errors(torch.cat(parts)) for name, parts in distances.items()]


def summarize_errors(distances: torch.Tensor) -> dict[str, float]:
    return {
        "rmse": round(distances.square().mean().sqrt().item(), 2),
        "median_error": round(distances.quantile(0.5).item(), 2),
        "gross_fraction": round((distances > GROSS_ERROR).float().mean().item(), 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a directory of JPEG photos, for the synthetic scenes' backgrounds")
    parser.add_argument("trials", nargs="+", help=f"DATA:VARIANT[:SEED], from {[*CASES, 'faces']} and {[*VARIANTS]}")
    parser.add_argument("--faces", type=Path, help="the directory examples/faces of dlib's source")
    parser.add_argument("--cache", type=Path, required=True, help="a directory for the generated images")
    arguments, path = parser.parse_args(), RESULTS / "keypoint-trials.json"
    for trial in arguments.trials:
        case, variant, seed = [*trial.split(":"), "0"][:3]
        new_rows = run_trial(case, variant, int(seed), arguments)
        print(*new_rows, sep="\n", flush=True)
        old_rows = json.loads(path.read_bytes())["rows"] if path.exists() else []
        rows = {(row["data"], row["variant"], row["seed"], row["prediction"]): row for row in old_rows + new_rows}
        trials = " ".join(dict.fromkeys(":".join(map(str, key[:3])) for key in rows))
        command = f"python benchmarks/keypoint_trials.py {arguments.photos.name} {trials} --faces faces --cache scenes"
        write_record(path.stem, {"gross_error": GROSS_ERROR, "rows": list(rows.values())}, command)


if __name__ == "__main__":
    main()
