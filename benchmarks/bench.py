"""Run minilearn beside its peers, taking turns, and record the ratios in nbs/results/peers. `make bench` runs this."""

import argparse
import importlib

from measure import write_record

from minilearn.tables import Table

GROUPS = {  # the module that defines benchmark_GROUP
    "fashion": "fashion",  # first, while this process is small: a child's peak memory counts its parent's
    "start": "commands",
    "overhead": "steps",
    "augment": "steps",
    "optimizers": "steps",
    "epoch": "epochs",
    "jpegs": "image_files",
    "predict": "image_files",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small inputs and few turns, and nothing is recorded")
    args = parser.parse_args()
    if unknown := set(args.groups) - GROUPS.keys():
        parser.error(f"there is no group {', '.join(sorted(unknown))}, only {', '.join(GROUPS)}")

    for group in args.groups or GROUPS:
        rows = list(getattr(importlib.import_module(GROUPS[group]), f"benchmark_{group}")(args.quick))
        table = Table({name: row[name] for name in ("case", "beside", "ratio")} for row in rows)
        print(f"\n{group}\n{table}", flush=True)
        if not args.quick:
            write_record(f"peers/{group}", {"rows": rows}, f"make bench ONLY={group}")


if __name__ == "__main__":
    main()
