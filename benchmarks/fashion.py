"""Whole commands: how soon `minilearn train fashion-mnist` gets to the course's accuracy."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from measure import BENCHMARK_DIRECTORY, build_ratio_row, time_command, time_training

from minilearn.files import cache_dir

SEEDS, FASTAI_SEEDS = range(40, 45), range(40, 42)  # none of them was used in tuning


def benchmark_fashion(quick: bool) -> Iterator[dict[str, Any]]:
    """Our runs and fastai's take turns, between two estimates of the yardstick. The shorter estimate counts."""
    yardstick, cache = partial(time_command, sys.executable, BENCHMARK_DIRECTORY / "yardstick.py"), str(cache_dir())
    download = "from minilearn.datasets import fashion_mnist; fashion_mnist()"
    time_command(sys.executable, "-c", download, cache=cache)
    estimates, minilearn_runs, fastai_runs = [float(yardstick().output)], [], []
    with tempfile.TemporaryDirectory() as directory:
        for seed in SEEDS[:1] if quick else SEEDS:
            minilearn_runs.append(time_training("fashion-mnist", Path(directory, str(seed)), seed, cache=cache))
            if seed in FASTAI_SEEDS and not quick:
                run = time_command(
                    sys.executable, BENCHMARK_DIRECTORY / "fastai_fashion.py", "--seed", seed, cache=cache
                )
                fastai_runs.append(
                    {"seed": seed, "test_accuracy": float(run.output.split()[-1]), "seconds": run.seconds}
                )
    estimates += [] if quick else [float(yardstick().output)]

    seconds = {"minilearn": mean(run["seconds"] for run in minilearn_runs)}
    course = build_ratio_row("to the course's accuracy", seconds | {"the yardstick": min(estimates)})
    yield course | {"runs": minilearn_runs, "yardstick_seconds": estimates}
    if fastai_runs:
        seconds["fastai"] = mean(run["seconds"] for run in fastai_runs)
        yield build_ratio_row("beside ten epochs of fastai", seconds) | {"runs": fastai_runs}
