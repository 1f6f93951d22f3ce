"""Short commands, whose time is mostly start-up: `--help`, one epoch on the sample, and predictions for ten photos."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from jpegs import write_jpegs
from measure import MINILEARN, build_ratio_row, time_alternately, time_command

from minilearn.model_file import save_model
from minilearn.transfer import DEFAULT_BACKBONE, _find_backbones, backbone_preprocess
from minilearn.transfer_networks import _choose_input_size, _describe_extractor, build_probe_net


def _write_photo_model(path: Path) -> None:
    """The default network for photos. Its weights are random, which needs no download and takes the same time."""
    preprocess = backbone_preprocess()
    shape = preprocess.channels, preprocess.height, preprocess.width
    extractors = [
        _describe_extractor(backbone, _choose_input_size(backbone, shape, scale, defaults_version=2))
        for backbone, scale in _find_backbones(DEFAULT_BACKBONE, None, defaults_version=2)
    ]
    save_model(path, build_probe_net(extractors, 2), labels=["a", "b"], preprocess=preprocess)


def benchmark_start(quick: bool) -> Iterator[dict[str, Any]]:
    """Beside `import torch`, a ratio of 0.5 means twice its time."""
    rounds = 1 if quick else 7
    seconds = time_alternately(rounds, minilearn=partial(time_command, MINILEARN, "--help"))
    yield build_ratio_row("minilearn --help", seconds | {"a limit of 0.3 s": 0.3})
    with tempfile.TemporaryDirectory() as scratch:
        run, photo_model = Path(scratch, "run"), Path(scratch, "model")
        photos = write_jpegs(Path(scratch, "photos"), 10, 500, 375)
        _write_photo_model(photo_model)
        commands = {
            "train fashion-sample --epochs 1": ["train", "fashion-sample", "--epochs", 1, "--out", run, "--overwrite"],
            "predict 10 photos, fast": ["predict", run, photos],
            "predict 10 photos, transfer": ["predict", photo_model, photos],
        }
        runners = {case: partial(time_command, MINILEARN, *arguments) for case, arguments in commands.items()}
        runners["import torch"] = partial(time_command, sys.executable, "-c", "import torch")
        seconds = time_alternately(rounds, **runners)
    for case in commands:
        yield build_ratio_row(case, {"minilearn": seconds[case], "import torch": seconds["import torch"]})
