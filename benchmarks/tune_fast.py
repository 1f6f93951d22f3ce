"""Score variants of the fast recipe on held-out training images, and append the trials to a file.

Each TRIAL is a JSON object with `data`, `seed` and fields of `variants.Variant`. For `fashion-mnist` the last 10,000
training images are held out; for other data, one of five folds, chosen by the seed. Scores are with flip TTA, each
trial has one thread, and no test set is scored. For example:

    python benchmarks/tune_fast.py '{"data": "fashion-mnist", "seed": 0, "freeze": [0.5, 0.8]}'
"""

import argparse
import json
import multiprocessing
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from measure import RESULTS
from variants import Variant, build_learner

from minilearn.core import set_seed
from minilearn.data import Batches, ImageData
from minilearn.datasets import fashion_mnist
from minilearn.files import environment
from minilearn.learner import accuracy, predict_batches
from minilearn.sources import open_source
from minilearn.tta import TTA


@cache
def load_folds(name: str, images: str | None) -> list[ImageData]:
    if name == "fashion-mnist":
        data, folds = fashion_mnist(valid_fraction=0, folder=images), [(slice(50_000), slice(50_000, None))]
    else:
        data = open_source(name).load(valid_fraction=0)
        folds = data.get_folds(5)
    return [replace(data, train=data.train.subset(a), valid=None, test=data.train.subset(b)) for a, b in folds]


def run_trial(images: str | None, trial: dict[str, Any]) -> dict[str, Any]:
    folds = load_folds(trial["data"], images)
    data, start = folds[trial["seed"] % len(folds)], time.process_time()
    set_seed(trial["seed"])
    fields = {name: value for name, value in trial.items() if name not in ("data", "seed")}
    learn = build_learner(Variant(**fields), data)
    learn.fit()
    metadata = environment()
    preds, labels = predict_batches(TTA(learn.model), Batches(data.test, 250))
    return trial | {
        "accuracy": round(accuracy(preds, labels), 4),
        "loss": round(F.cross_entropy(preds, labels).item(), 4),
        "train_accuracy": round(accuracy(*learn.predict(Batches(data.train.subset(slice(2000)), 250))), 4),
        "cpu_seconds": round(time.process_time() - start, 1),
        "hardware": metadata["hardware"]["gpu"] or metadata["hardware"]["cpu"],
        "torch": metadata["versions"]["torch"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", type=json.loads, metavar="TRIAL")
    parser.add_argument("--out", type=Path, default=RESULTS / "fast-trials.jsonl")
    parser.add_argument("--images", metavar="DIR", help="a directory that holds Fashion-MNIST's four files")
    parser.add_argument("--workers", type=int, default=1, help="processes; several can share a GPU")
    args = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(args.workers, torch.set_num_threads, [1]) as pool:
        for result in pool.imap_unordered(partial(run_trial, args.images), args.trials):
            with args.out.open("a", encoding="utf-8") as file:
                print(json.dumps(result), file=file)


if __name__ == "__main__":
    main()
