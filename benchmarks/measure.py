"""What the benchmarks share: timing a whole process, timing functions alternately, and recording a result."""

import compileall
import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from statistics import median
from typing import Any

BENCHMARK_DIRECTORY = Path(__file__).parent
RESULTS = BENCHMARK_DIRECTORY.parent / "nbs" / "results"
PEERS = ("fastai", "lightning", "kornia", "torchvision")
MINILEARN = Path(sys.executable).with_name("minilearn")


@dataclass
class CommandTiming:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    output: str


@functools.cache
def _compile_package() -> None:
    """Write the bytecode that installing a wheel would, and that the peers have."""
    compileall.compile_dir(BENCHMARK_DIRECTORY.parent / "minilearn", quiet=1)


def time_command(*command: object, cache: str | None = None) -> CommandTiming:
    """Run `command` to its end. Unless `cache` names a directory, it starts with no images decoded."""
    _compile_package()
    with tempfile.TemporaryDirectory() as empty_directory:
        env = {**os.environ, "MINILEARN_CACHE": cache or empty_directory}
        start = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
    if status:
        sys.exit(f"Failed: {shlex.join(map(str, command))}")
    peak_gb = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return CommandTiming(round(seconds, 1), round(usage.ru_utime + usage.ru_stime, 1), round(peak_gb, 2), output)


def time_training(data: object, out: Path, seed: int, *options: object, cache: str | None = None) -> dict[str, Any]:
    """The scores, time and memory of one `minilearn train`."""
    run = time_command(MINILEARN, "train", data, "--out", out, "--seed", seed, *options, cache=cache)
    metrics = json.loads((out / "metrics.json").read_bytes())
    score_names = ("valid_accuracy", "test_accuracy", "valid_rmse", "test_rmse")
    scores = {name: round(metrics[name], 4) for name in score_names if name in metrics}
    checkpoint_fraction = round(metrics["checkpoint_seconds"] / run.seconds, 4)
    cost = {
        "seconds": run.seconds,
        "cpu_seconds": run.cpu_seconds,
        "peak_gb": run.peak_gb,
        "checkpoint_share": checkpoint_fraction,
    }
    return {"seed": seed, **scores, **cost}


def write_record(name: str, result: dict[str, Any], command: str | None = None) -> None:
    """Keep `result` in nbs/results, with the command, versions and hardware."""
    from minilearn.files import environment, write_json  # only now: a child's peak memory counts its parent's
    from minilearn.tables import Table

    arguments = [Path(word).name if os.sep in word else word for word in sys.argv[1:]]
    command = command or shlex.join(["python", f"benchmarks/{Path(sys.argv[0]).name}", *arguments])
    metadata = environment()
    metadata["versions"] |= {
        distribution.name: distribution.version for peer in PEERS for distribution in distributions(name=peer)
    }
    write_json({"command": command, **result, **metadata}, path := RESULTS / f"{name}.json")
    if "runs" in result:
        print(Table(result["runs"]))
    print(f"Recorded in {os.path.relpath(path)}")


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """End the process with a short message if a signal stops a checkpointed fit."""
    from minilearn.checkpoint import Interrupted

    try:
        yield
    except Interrupted as interrupt:
        print("Stopped and saved. Run the same command to resume.", file=sys.stderr)
        sys.exit(128 + interrupt.signum)


def time_alternately(rounds: int, **runners: Callable[[], object]) -> dict[str, float]:
    """Each runner's median seconds. They take turns, after one round to warm up."""
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for round_index in range(rounds + 1):
        for name in list(runners)[:: -1 if round_index % 2 else 1]:
            start = time.perf_counter()
            runners[name]()
            seconds[name].append(time.perf_counter() - start)
    return {name: median(times[1:]) for name, times in seconds.items()}


def build_ratio_row(case: str, seconds: dict[str, float]) -> dict[str, Any]:
    """How many times as fast as the fastest of the others the entry "minilearn" of `seconds` is."""
    peer = min(seconds.keys() - {"minilearn"}, key=seconds.__getitem__)
    ratio = seconds[peer] / seconds["minilearn"]
    times = {name: float(f"{value:.4g}") for name, value in seconds.items()}
    return {"case": case, "beside": peer, "ratio": round(ratio, 3), "seconds": times}
