"""Kernel startup file for `make lab`, given as PYTHONSTARTUP: skips flagged cells, as `make test` does."""

import os
import re
import tomllib
from pathlib import Path

from IPython import get_ipython

_CONFIG = tomllib.loads((Path(os.environ["PYTHONSTARTUP"]).parents[1] / "pyproject.toml").read_text("utf-8"))
_FLAG_PATTERN = re.compile(rf"#\s*\|\s*({'|'.join(_CONFIG['tool']['nbdev']['tst_flags'].split())})\s*$")


def _skip_flagged_cell(lines: list[str]) -> list[str]:
    if flag := next((match[0].strip() for line in lines if (match := _FLAG_PATTERN.match(line))), None):
        return [f"print('Skipped. To run this cell, delete its line \"{flag}\".')\n"]
    return lines


if shell := get_ipython():
    shell.input_transformers_cleanup.append(_skip_flagged_cell)
