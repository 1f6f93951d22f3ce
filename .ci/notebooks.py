"""Notebook discovery, shared by the test runner, the export check and the link check."""

import sys
from pathlib import Path


def find_modules(package: Path = Path("minilearn")) -> list[Path]:
    """The modules under `package` that a notebook exports. nbdev itself creates the index and empty `__init__`s."""
    generated = {package / "__init__.py", package / "_modidx.py"}
    return sorted(path for path in package.rglob("*.py") if path not in generated and path.stat().st_size)


def find_notebooks() -> list[Path]:
    """Every notebook under nbs/. Exits if there are none, or fewer than the package has modules."""
    notebooks = sorted(path for path in Path("nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
    if len(notebooks) < max(module_count := len(find_modules()), 1):
        sys.exit(f"Found {len(notebooks)} notebooks under nbs/, but the package has {module_count} modules.")
    return notebooks
