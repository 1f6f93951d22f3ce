"""The peer for transfer learning: fastai's `fine_tune`, set up as its documentation advises.

    python benchmarks/fastai_fine_tune.py DATA [--backbone NAME] [--epochs N] [--seed N]

DATA holds `train` and one of `test`, `valid` and `val`, each with a directory for every class. The last line of output
is JSON. Run it in the environment that `make bench` sets up.
"""

import argparse
import json
import time
from importlib.metadata import version
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--backbone", default="resnet18.tv_in1k", help="a timm name; by default fastai's resnet18")
    parser.add_argument("--epochs", type=int, default=10, help="after the one epoch that trains the head")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch-size", type=int, default=64, help="fastai's default is 64")
    args = parser.parse_args()
    valid = next((name for name in ("test", "valid", "val") if (args.data / name).is_dir()), None)
    if valid is None or not (args.data / "train").is_dir():
        parser.error(f"{args.data} must hold the directories train, and test, valid or val.")

    start = time.perf_counter()
    import torch
    from fastai.callback.core import Callback, CancelValidException
    from fastai.vision.all import ImageDataLoaders, Resize, accuracy, set_seed, vision_learner

    class SkipValidation(Callback):
        """The held-out images are scored once, at the end, as ours are."""

        def before_validate(self) -> None:
            raise CancelValidException

    set_seed(args.seed)
    dls = ImageDataLoaders.from_folder(args.data, train="train", valid=valid, item_tfms=Resize(224), bs=args.batch_size)
    if not len(dls.train):
        parser.error(f"fastai drops a short batch, so it needs at least {args.batch_size} training images.")
    learn = vision_learner(dls, args.backbone, metrics=accuracy)
    learn.model.to(memory_format=torch.channels_last)
    with learn.no_bar():
        learn.fine_tune(args.epochs, cbs=SkipValidation())
        _, score = learn.validate()
    result = {
        "accuracy": float(score),
        "seconds": round(time.perf_counter() - start, 1),
        "backbone": args.backbone,
        "epochs": args.epochs,
        "seed": args.seed,
        "threads": torch.get_num_threads(),
        "fastai": version("fastai"),
        "torch": torch.__version__,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
