"""Examples of saved files, which the model file and checkpoint notebooks check that today's code still reads.

    python nbs/formats/examples.py

writes those that are missing and changes none that exist. Run it after adding an architecture or a format version.
"""

import json
import shutil
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import nn

from minilearn.architectures import rebuild
from minilearn.checkpoint import CHECKPOINT_FORMAT, CheckpointCB
from minilearn.core import set_seed
from minilearn.data import DataLoaders, Preprocess
from minilearn.learner import Callback, Learner
from minilearn.model_file import MODEL_FORMAT, save_model
from minilearn.regularize import AverageCB
from minilearn.schedules import OneCycleCB

HERE = Path(__file__).parent
SHAPE = {"channels": 3, "height": 32, "width": 32}
SMALL = {**SHAPE, "outputs": 2, "widths": [2, 4]}
OPTIONS = {  # the architectures of release 0.1.0
    **dict.fromkeys(["plain", "residual", "wide", "light", "fixup"], SMALL),
    "fast": {**SMALL, "depths": [0, 1]},
    "ensemble": {"members": [{"name": name, "options": SMALL} for name in ("plain", "light")], "weights": [1, 2]},
    "timm": {"name": "test_resnet", **SHAPE, "outputs": 2},
    "transfer": {"backbone": "test_resnet", "shape": [3, 64, 64], "outputs": 2},
    "keypoints": {**SHAPE, "points": 2},
}
LATER_OPTIONS = {  # architectures that release 0.1.0 lacks
    "probe": {"extractors": [{"backbone": "test_resnet", "shape": [3, 64, 64]}], "outputs": 2},
    "keypoint_cascade": {"backbone": "test_resnet", "points": 2},
    "scaled_outputs": {"model": {"name": "plain", "options": SMALL}, "output_count": 2},
}


def make_noise(name, *shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))


def build_deterministic_model(architecture):
    "A model whose weights follow from their names and shapes, so that even a large one needs no file."
    model = rebuild(architecture).eval()
    for name, weight in model.state_dict().items():
        values = make_noise(name, *weight.shape)
        if weight.squeeze().ndim > 1:
            weight.copy_((values - 0.5) * 4 / weight[0].numel() ** 0.5)
        elif weight.is_floating_point():
            weight.copy_(values - 0.5 if "bias" in name or "mean" in name else values + 0.5)
    return model


def compute_outputs(model):
    with torch.no_grad():
        return model(make_noise("images", 2, 3, 32, 32) * make_noise("colours", 2, 3, 1, 1)).flatten().tolist()


class Halted(Exception):
    pass


class Halt(Callback):
    def __init__(self, step):
        self.step = step

    def before_batch(self, learn):
        if learn.step + 1 == self.step:
            raise Halted

    def state_dict(self):
        return {}


def run_fit(path, halt, input_scale=1):
    "The weights after a run of nine steps, which resumes from `path` and fails if it takes step `halt`."
    set_seed(0)
    dls = DataLoaders.from_data((input_scale * make_noise("x", 12, 2), make_noise("y", 12, 1)), batch_size=4)
    cbs = [OneCycleCB(), AverageCB(), Halt(halt), CheckpointCB(path, resume=True, every_seconds=0)]
    sgd = partial(torch.optim.SGD, momentum=0.9)
    learn = Learner(nn.Linear(2, 1), dls, nn.MSELoss(), opt_func=sgd, cbs=cbs, device="cpu", progress=False)
    learn.fit(3, lr=0.1)
    return nn.utils.parameters_to_vector(learn.model.parameters()).tolist()


def main():
    index = HERE / "expected.json"
    expected = json.loads(index.read_text()) if index.exists() else {"architectures": {}}
    for name, options in (OPTIONS | LATER_OPTIONS).items():
        model = build_deterministic_model({"name": name, "options": options})
        expected["architectures"].setdefault(
            name, {"architecture": model.architecture, "outputs": compute_outputs(model)}
        )
    if not (path := HERE / f"model-{MODEL_FORMAT}.safetensors").exists():
        model = build_deterministic_model({"name": "plain", "options": SMALL})
        save_model(path, model, labels=["no", "yes"], preprocess=Preprocess(**SHAPE, fit="crop"), tta=True)
        expected[path.name] = compute_outputs(model)
    if not (path := HERE / f"checkpoint-{CHECKPOINT_FORMAT}.pt").exists():
        with TemporaryDirectory() as directory:
            expected[path.name] = run_fit(Path(directory, "whole.pt"), halt=None)
            with suppress(Halted):
                run_fit(Path(directory, path.name), halt=5)
            shutil.copyfile(Path(directory, path.name), path)
    index.write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
