"""The best that we found for Fashion-MNIST with fastai's layers, optimizers, schedules and Learner.

The images stay in one tensor, which is far quicker than fastai's usual pipeline, and the score is with flip TTA, as
ours is. The network and the optimizer were chosen with --validate, for their score and time.
The last line of output is the accuracy.
"""

import argparse
from functools import partial

import torch
from fastai.callback import schedule  # noqa: F401 (it adds the schedules to Learner)
from fastai.data.core import DataLoaders
from fastai.data.load import DataLoader
from fastai.layers import ConvLayer, MaxPool, ResBlock
from fastai.learner import Learner
from fastai.losses import LabelSmoothingCrossEntropy
from fastai.optimizer import Adam, ranger
from fastai.torch_core import set_seed
from torch import nn

from minilearn.datasets import fashion_mnist


def build_network(widths: list[int], residual: bool, activation: type[nn.Module]) -> nn.Module:
    first, second, third = widths
    conv = partial(ConvLayer, act_cls=activation)
    layers = [conv(1, first), MaxPool(2), conv(first, second), MaxPool(2)]
    layers += [ResBlock(1, second, second, act_cls=activation)] * residual + [conv(second, third), MaxPool(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(9 * third, 10)).to(memory_format=torch.channels_last)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--lr", type=float, default=0.02)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--shift", type=int, default=0, help="the furthest that a batch is shifted, in pixels")
    parser.add_argument("--widths", type=int, nargs=3, default=[16, 48, 96])
    parser.add_argument("--residual", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--activation", choices=["ReLU", "SiLU"], default="SiLU")
    parser.add_argument("--ranger", action="store_true", help="Ranger and fit_flat_cos, not Adam and fit_one_cycle")
    parser.add_argument("--validate", action="store_true", help="hold out and score the last 10,000 training images")
    args = parser.parse_args()

    data = fashion_mnist(valid_fraction=0)
    train, scored = data.train, data.test
    if args.validate:
        train, scored = train.subset(slice(50_000)), train.subset(slice(50_000, None))
    (x, y), (scored_x, scored_y) = train[:], scored[:]
    x, scored_x = ((images - x.mean()) / x.std() for images in (x, scored_x))

    def batch(rows: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
        images = x[rows]
        if args.shift:
            images = images.roll(torch.randint(-args.shift, args.shift + 1, (2,)).tolist(), (2, 3))
        return torch.where(torch.rand(len(rows), 1, 1, 1) < 0.5, images.flip(3), images), y[rows]

    set_seed(args.seed)
    loader = DataLoader(range(len(x)), args.batch_size, shuffle=True, drop_last=True, create_batch=batch)
    dls = DataLoaders(loader, DataLoader([], 1), device="cpu")
    model, loss = build_network(args.widths, args.residual, getattr(nn, args.activation)), LabelSmoothingCrossEntropy()
    learn = Learner(dls, model, loss, opt_func=ranger if args.ranger else Adam, wd=0.1)
    with learn.no_bar(), learn.no_logging():
        (learn.fit_flat_cos if args.ranger else learn.fit_one_cycle)(args.epochs, args.lr)
    model.eval()
    with torch.no_grad():
        scores = torch.cat([model(part).softmax(1) + model(part.flip(3)).softmax(1) for part in scored_x.split(256)])
    print((scores.argmax(1) == scored_y).double().mean().item())


if __name__ == "__main__":
    main()
