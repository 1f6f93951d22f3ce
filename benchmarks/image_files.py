"""Reading directories of JPEGs, and predicting on them, beside torchvision's ImageFolder with a DataLoader."""

import itertools
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from jpegs import write_jpegs
from measure import BENCHMARK_DIRECTORY, MINILEARN, build_ratio_row, time_alternately, time_command
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from minilearn.data import ImageData, ImageSet, Preprocess
from minilearn.fast import Plan, build_fast_network
from minilearn.model_file import save_model
from minilearn.sources import open_source


def _consume_batches(batches: Any) -> None:
    for _ in batches:
        pass


def _time_passes(name: str, directory: Path, size: int, rounds: int, scratch: Path) -> Iterator[dict[str, Any]]:
    """Both sides list the files, and give shuffled batches of 32, as floats, resized and cropped to `size`."""
    caches = (str(scratch / f"cache-{name}-{i}") for i in itertools.count())
    steps = [v2.Resize(size), v2.CenterCrop(size), v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True)]

    def build_loader() -> Any:
        with patch.dict(os.environ, MINILEARN_CACHE=next(caches)):
            data: ImageData = open_source(directory).load(Preprocess(3, size, size, "crop"), valid_fraction=0)
        return data.loaders(32).train

    def build_peer_loader() -> Any:
        images = ImageFolder(directory, v2.Compose(steps))
        return DataLoader(
            images, 32, shuffle=True, num_workers=2, persistent_workers=True, multiprocessing_context="fork"
        )

    first = time_alternately(
        rounds,
        minilearn=lambda: _consume_batches(build_loader()),
        ImageFolder=lambda: _consume_batches(build_peer_loader()),
    )
    yield build_ratio_row(f"{name}, first pass", first)
    later = time_alternately(
        rounds,
        minilearn=partial(_consume_batches, build_loader()),
        ImageFolder=partial(_consume_batches, build_peer_loader()),
    )
    yield build_ratio_row(f"{name}, later passes", later)


def benchmark_jpegs(quick: bool) -> Iterator[dict[str, Any]]:
    """One pass over a directory, from an empty cache and then from a full one. The system's file cache is warm."""
    divisor, rounds = (10, 1) if quick else (1, 3)
    with tempfile.TemporaryDirectory() as scratch:
        for count, width, height, size in [(10_000 // divisor, 32, 32, 32), (2000 // divisor, 500, 375, 224)]:
            name = f"{count:,} of {width}×{height}"
            directory = write_jpegs(Path(scratch, name), count, width, height)
            yield from _time_passes(name, directory, size, rounds, Path(scratch))


def benchmark_predict(quick: bool) -> Iterator[dict[str, Any]]:
    """Whole processes that write a CSV from the same model file, the fast recipe's, without TTA."""
    count = 500 if quick else 10_000
    for width, height, size in [(32, 32, 32), (500, 375, 64)]:
        with tempfile.TemporaryDirectory() as scratch:
            directory, file = write_jpegs(Path(scratch, "images"), count, width, height), Path(scratch, "model")
            images = ImageSet(torch.zeros(1, 3, size, size, dtype=torch.uint8), torch.zeros(1, dtype=torch.long))
            data = ImageData(images, None, None, list("0123456789"), Preprocess(3, size, size))
            save_model(file, build_fast_network(data, Plan(1)), labels=data.labels, preprocess=data.preprocess)
            plain = partial(time_command, sys.executable, BENCHMARK_DIRECTORY / "plain_predict.py", file, directory)
            minilearn_runner = partial(time_command, MINILEARN, "predict", file, directory)
            yield build_ratio_row(
                f"{count:,} of {width}×{height}",
                time_alternately(1, minilearn=minilearn_runner, **{"a plain loop": plain}),
            )
