"""Remove the ingredients of the fast recipe one at a time, and score each on a validation split of Fashion-MNIST.

Each run is two epochs of 50,000 images on one thread or a GPU, and is scored with flip TTA on the other 10,000.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
from measure import write_record
from torch import nn

from minilearn.accel_sgd import AdamW
from minilearn.augment import AugmentCB
from minilearn.core import set_seed
from minilearn.course import Stopwatch
from minilearn.data import Batches
from minilearn.datasets import fashion_mnist
from minilearn.fast import HardExamplesCB, Plan, Whiten, fast_learner
from minilearn.learner import Learner, accuracy, predict_batches
from minilearn.tta import TTA
from minilearn.winograd import WinogradConv

PLAN = Plan(2, floor=0.15, shift=False)


def _find_layers(learn: Learner, base_class: type) -> list:
    return [layer for layer in learn.model.modules() if isinstance(layer, base_class)]


def _remove_callbacks(base_class: type, learn: Learner) -> None:
    learn.cbs = [cb for cb in learn.cbs if not isinstance(cb, base_class)]


def _use_adamw(learn: Learner) -> None:
    filters, *others = learn.params(learn.model)
    learn.params = lambda _: [filters | {"lr_scale": 1 / 8}, *others]  # a peak rate of 0.01
    learn.opt_func = partial(AdamW, betas=(0.9, 0.99), weight_decay=0.1)


def _remove_whitening(learn: Learner) -> None:
    _find_layers(learn, Whiten)[0].load_state_dict(Whiten(1).state_dict())


def _initialize_randomly(learn: Learner) -> None:
    for layer in _find_layers(learn, (nn.Conv2d, nn.Linear)):
        layer.reset_parameters()


def _remove_label_smoothing(learn: Learner) -> None:
    learn.loss_func = partial(F.cross_entropy, reduction="none")
    learn.cbs = [HardExamplesCB(sure=1) if isinstance(cb, HardExamplesCB) else cb for cb in learn.cbs]


def _use_plain_convolutions(learn: Learner) -> None:
    for layer in _find_layers(learn, WinogradConv):
        layer.__class__ = nn.Conv2d


ABLATIONS: dict[str, Callable[[Learner], None]] = {
    "nothing": lambda learn: None,
    "Muon (AdamW instead)": _use_adamw,
    "hard examples": partial(_remove_callbacks, HardExamplesCB),
    "whitening": _remove_whitening,
    "Dirac initialisation and zero head": _initialize_randomly,
    "label smoothing": _remove_label_smoothing,
    "flips": partial(_remove_callbacks, AugmentCB),
    "Winograd's convolutions": _use_plain_convolutions,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument("--images", metavar="DIR", help="a directory that holds Fashion-MNIST's four files")
    args, runs = parser.parse_args(), []
    data = fashion_mnist(valid_fraction=1 / 6, folder=args.images)
    torch.set_num_threads(1)
    for seed in args.seeds:
        for name, remove_ingredient in ABLATIONS.items():
            set_seed(seed)
            learn = fast_learner(replace(data, valid=None), plan=PLAN, progress=False)
            stopwatch = Stopwatch()
            remove_ingredient(learn)
            learn.fit(cbs=[stopwatch])
            run = {"without": name, "seed": seed, "cpu_seconds": round(stopwatch.seconds, 1)}
            for key, model in (("valid_accuracy", learn.model), ("valid_accuracy_tta", TTA(learn.model))):
                run[key] = round(accuracy(*predict_batches(model, Batches(data.valid, 256))), 4)
            runs.append(run)
            print(run, flush=True)
    write_record("ablation", {"runs": runs})


if __name__ == "__main__":
    main()
