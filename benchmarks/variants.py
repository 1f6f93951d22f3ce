"""Variants of the fast recipe's network and training, for `tune_fast.py`. The library has those that won."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from minilearn.accel_sgd import Muon
from minilearn.architectures import calibrate
from minilearn.augment import AlternateFlip, AugmentCB, RandAffine, RandErase, RandJitter, RandShift
from minilearn.augment.base import draw_windows
from minilearn.data import ImageData
from minilearn.fast import HardExamplesCB, Whiten
from minilearn.layers import Skip
from minilearn.learner import Callback, Learner, Stage
from minilearn.regularize import AverageCB, CutMixCB, MixupCB
from minilearn.schedules import ScheduleCB, trapezoid
from minilearn.winograd import WinogradConv


@dataclass(frozen=True)
class Variant:
    epochs: int = 2
    batch_size: int = 256
    fine: int = 0  # the channels of an extra convolution at full size
    widths: tuple[int, ...] = (16, 48, 96)
    depths: tuple[int, ...] = (0, 1, 1)
    block: int = 1  # convolutions in a residual branch
    stem: str = "pool3"  # how the first group halves the size: pool, valid, stride or prepool, and a kernel size
    second: str = "pool3"  # the same for the second group
    last: str = "floor"  # the last pooling: floor or ceil
    head: str = "flat"  # flat, max or mean
    activation: str = "ReLU"
    norm_momentum: float = 0.2
    whiten_eps: float = 1e-3
    dropout: float = 0
    lr: float = 0.08
    momentum: float = 0.8
    weight_decay: float = 0.08
    norm_lr: float = 1
    head_lr: float = 0.025
    warmup: float = 0.03
    decay: float = 0.8
    smoothing: float = 0.1
    floor: float = 0.15
    power: float = 0.5
    sure: float = 0.9
    shift: int = 0
    erase: float = 0
    jitter: float = 0
    affine: float = 0
    cutmix: float = 0
    mixup: float = 0
    until: float = 1
    average: float = 0  # the recency of AverageCB
    resize: tuple[tuple[int, float], ...] = ()  # (side, until)
    crop: tuple[tuple[int, float], ...] = ()
    freeze: tuple[float, ...] = ()  # the progress at which each group stops training


class Readout(nn.Module):
    """Reduces the last feature map, of any size, to the head's input."""

    def __init__(self, kind: str, side: int) -> None:
        super().__init__()
        self.kind, self.side = kind, side

    def forward(self, x: Tensor) -> Tensor:
        if self.kind != "flat":
            return x.amax((2, 3)) if self.kind == "max" else x.mean((2, 3))
        return (x if x.shape[2] == self.side else F.interpolate(x, self.side, mode="bilinear")).flatten(1)


def build_convolution(c_in: int, c_out: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    padding = (kernel - 1) // 2 if stride == 1 or c_out >= 48 else kernel // 4
    is_winograd = (kernel, stride) == (3, 1)
    conv = WinogradConv(c_in, c_out) if is_winograd else nn.Conv2d(c_in, c_out, kernel, stride, padding, bias=False)
    nn.init.dirac_(conv.weight[:c_in])
    return conv


def build_network(variant: Variant, channels: int, side: int) -> nn.Sequential:
    def build_activation(count: int) -> list[nn.Module]:
        activation = nn.ReLU(inplace=True) if variant.activation == "ReLU" else getattr(nn, variant.activation)()
        return [nn.BatchNorm2d(count, momentum=variant.norm_momentum), activation]

    groups, c_in = [], 8 * channels
    for index, (c_out, depth) in enumerate(zip(variant.widths, variant.depths)):
        layers = []
        if variant.fine and not index:
            layers, c_in = [build_convolution(c_in, variant.fine), *build_activation(variant.fine)], variant.fine
        kind = [variant.stem, variant.second, "pool3", "pool3"][index]
        pooling = nn.MaxPool2d(2, ceil_mode=variant.last == "ceil" and index == len(variant.widths) - 1)
        conv = build_convolution(c_in, c_out, int(kind[-1]), 2 if kind.startswith("stride") else 1)
        conv.padding = (0, 0) if kind.startswith("valid") else conv.padding
        layers += {"pool": [conv, pooling], "valid": [conv, pooling], "prepool": [pooling, conv], "stride": [conv]}[
            kind[:-1]
        ]
        layers += build_activation(c_out)
        for _ in range(depth):
            branch = [[build_convolution(c_out, c_out), *build_activation(c_out)] for _ in range(variant.block)]
            layers.append(Skip(*sum(branch, [])))
        groups.append(nn.Sequential(*layers))
        c_in = c_out
    whiten = Whiten(channels)
    whiten.calibrate = partial(whiten.calibrate, eps=variant.whiten_eps)
    body = nn.Sequential(whiten, nn.ReLU(inplace=True), *groups).eval()
    with torch.no_grad():
        last_side = body(torch.zeros(1, channels, side, side)).shape[2]
    head = nn.Linear(c_in * (last_side**2 if variant.head == "flat" else 1), 10)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    network = nn.Sequential(*body, Readout(variant.head, last_side), nn.Dropout(variant.dropout), head)
    return network.to(memory_format=torch.channels_last)


class ShrinkCB(Callback):
    """Trains on smaller images, resized or cropped, until the given progress."""

    stage = Stage.MIX

    def __init__(self, variant: Variant) -> None:
        self.variant = variant

    def before_batch(self, learn: Learner) -> None:
        (x,) = learn.xb
        if side := next((side for side, until in self.variant.resize if not learn.has_reached(until)), None):
            x = F.interpolate(x, side, mode="bilinear")
        if side := next((side for side, until in self.variant.crop if not learn.has_reached(until)), None):
            windows, index = draw_windows(x, side, side)
            x = windows[index]
        learn.xb = (x,)


class FreezeCB(Callback):
    """Compresses each group's schedule to end at its `freeze`, and then stops computing its gradients."""

    stage = Stage.SCHEDULE

    def __init__(self, variant: Variant) -> None:
        self.ends, self.schedule = variant.freeze, trapezoid(variant.warmup, variant.decay)

    def before_step(self, learn: Learner) -> None:
        for index, end in enumerate(self.ends):
            for group in learn.opt.param_groups[2 * index : 2 * index + 2]:
                group["lr"] = group["initial_lr"] * self.schedule(min((learn.step + 0.5) / learn.steps / end, 1))

    def after_step(self, learn: Learner) -> None:
        for index, end in enumerate(self.ends):
            if learn.has_reached(end):
                learn.model[2 + index].requires_grad_(False)


def build_parameter_groups(variant: Variant, model: nn.Sequential) -> list[dict[str, Any]]:
    adamw = {"rule": "adamw", "betas": (0.9, 0.99), "weight_decay": 0}
    count, groups = 2 + len(variant.freeze), []
    for part in [*model[2:count], model[count:-1]]:
        groups.append({"params": [p for p in part.parameters() if p.ndim > 1], "rule": "muon"})
        groups.append({"params": [p for p in part.parameters() if p.ndim == 1], "lr_scale": variant.norm_lr, **adamw})
    return [*groups, {"params": list(model[-1].parameters()), "lr_scale": variant.head_lr, **adamw}]


def build_callbacks(variant: Variant, is_color: bool) -> list[Callback]:
    transforms = [
        variant.shift and RandShift(variant.shift, "reflection" if is_color else "border"),
        variant.affine and RandAffine(50 * variant.affine, (1 - variant.affine, 1 + variant.affine), 0, "border"),
        variant.jitter and RandJitter(variant.jitter, variant.jitter),
        variant.erase and RandErase(variant.erase, 1, 0.5, "noise"),
    ]
    cbs = [
        AugmentCB(AlternateFlip()),
        AugmentCB(*filter(None, transforms), until=variant.until),
        variant.cutmix and CutMixCB(p=variant.cutmix, until=variant.until),
        variant.mixup and MixupCB(1, variant.mixup, variant.until),
        ShrinkCB(variant),
        variant.floor < 1 and HardExamplesCB(variant.floor, variant.power, variant.sure),
        ScheduleCB(trapezoid(variant.warmup, variant.decay)),
        FreezeCB(variant),
        variant.average and AverageCB(recency=variant.average, batches=2),
    ]
    return list(filter(None, cbs))


def build_learner(variant: Variant, data: ImageData, **options: Any) -> Learner:
    channels, side, _ = data.train.pixels.shape[1:]
    return Learner(
        calibrate(build_network(variant, channels, side), data.train, 2**18),
        data.loaders(variant.batch_size),
        data.task.build_loss(data.train.y, variant.smoothing),
        lr=variant.lr,
        opt_func=partial(Muon, momentum=variant.momentum, weight_decay=variant.weight_decay),
        params=partial(build_parameter_groups, variant),
        cbs=build_callbacks(variant, channels > 1),
        default_epochs=variant.epochs,
        progress=False,
        **options,
    )
