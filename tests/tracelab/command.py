# SPDX-License-Identifier: GPL-2.0
"""CoreSight recordings of real programs, with the truth to hold a decoder against."""
import argparse
import sys
from pathlib import Path

from . import checks
from .cache import Missing
from .scenarios import ALL


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tracelab", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("list", help="name the recordings")
    make = verbs.add_parser("make", help="write recordings, and print their paths")
    make.add_argument("names", nargs="+", choices=ALL, metavar="NAME")
    samples = verbs.add_parser("samples", help="check the samples of an injected file")
    counts = verbs.add_parser("counts", help="check BOLT's pre-aggregated text")
    for check in samples, counts:
        check.add_argument("name", choices=ALL, metavar="NAME")
    counts.add_argument("binary")
    for check in samples, counts:
        check.add_argument("file", type=Path)
    samples.add_argument("--period", type=int, default=1000)
    samples.add_argument("--depth", type=int, default=64)
    return parser.parse_args()


def main() -> int:
    given = parse_arguments()
    try:
        if given.verb == "list":
            print(*ALL, sep="\n")
        elif given.verb == "make":
            print(*(ALL[name]().path for name in given.names), sep="\n")
        else:
            recording = ALL[given.name]()
            figures, passed = (checks.samples(recording, given.file, given.period, given.depth)
                               if given.verb == "samples"
                               else checks.counts(recording, given.binary, given.file))
            print(f"{given.name}: {'ok' if passed else 'WRONG'}:",
                  ", ".join(f"{key} {value}" for key, value in figures.items() if value))
            return not passed
    except (Missing, OSError) as error:
        print(f"tracelab: {error}", file=sys.stderr)
        return 2
    return 0
