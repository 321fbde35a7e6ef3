# SPDX-License-Identifier: GPL-2.0
"""Makes CoreSight recordings of a real kernel, and checks decoders against what ran."""
import argparse
import dataclasses
from pathlib import Path
from typing import NamedTuple

from . import cache, truth as truths
from .boot import boot
from .check import Limits, check, check_entries
from .graft import MACHINES, Machine, graft
from .perfdata import PerfData
from .symbols import Symbols
from .views import check_views

KERNEL = "linux-image-6.12-cloud-arm64"


def record(lab: Path, machine: Machine, kernel: str, workload: str, prefix: str) -> None:
    """A lab that has been booted is only encoded again."""
    if not (lab / "raw/release").exists():
        boot(lab, cache.kernel_release(kernel), machine.cpu, workload)
    symbols, sideband = Symbols(lab), PerfData(lab / "raw/guest.data/data")
    if not (lab / "truth").exists():
        truth, misfit = truths.build(lab, symbols, sideband)
        truth.save(lab)
        print(f"the log and the guest's clock agree to {misfit} ns")
    truth = truths.Truth.load(lab)
    for scope in truths.SCOPES:
        spans, ranges = truth.traced(scope, symbols, sideband), lab / f"truth/{scope}.ranges"
        if not ranges.exists():
            ranges.write_bytes(truth.ranges(spans))
        size = graft(lab, prefix + scope, machine, truth, spans)
        total = machine.repeat * sum(sum(truth.lengths[span.start:span.stop]) for span in spans)
        print(f"{lab / (prefix + scope)}.kcore and .data: {total:,} instructions, {size:,} bytes")


class LongRecording(NamedTuple):
    with_kcore: Path
    without_kcore: Path
    symfs: Path
    vmlinux: Path


def long_recording() -> LongRecording:
    """For the benchmark: the default lab's trace 100 times over, made once and kept."""
    lab = cache.CACHE / "bench"
    with cache.locked(lab.name):
        if not (lab / "task.kcore/data").exists():
            record(lab, dataclasses.replace(MACHINES["ete"], repeat=100), KERNEL, "plain", "")
    return LongRecording(lab / "wide.kcore", lab / "wide.data", lab / "root",
                         cache.vmlinux((lab / "raw/release").read_text()))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="kernellab", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    make = verbs.add_parser("record", help="boot the kernel and write the recordings")
    make.add_argument("lab", type=Path)
    make.add_argument("--machine", choices=MACHINES, default="ete")
    make.add_argument("--workload", choices=("plain", "patch", "ftrace"), default="plain")
    make.add_argument("--kernel", default=KERNEL, help="a Debian metapackage")
    make.add_argument("--no-timestamps", action="store_true")
    make.add_argument("--return-stack", action="store_true")
    make.add_argument("--repeat", type=int, default=1, help="the trace, so many times")
    make.add_argument("--prefix", default="", help="of the recordings' names")
    for name in "vmlinux", "vmlinuz":
        fetch = verbs.add_parser(name, help=f"fetch a lab's {name}, and print its path")
        fetch.add_argument("lab", type=Path)
    judge = verbs.add_parser("check", help="compare injected samples with the truth")
    judge.add_argument("lab", type=Path)
    judge.add_argument("samples", type=Path, help="what inject wrote")
    judge.add_argument("--scope", choices=truths.SCOPES, default="wide")
    for name in Limits._fields:
        judge.add_argument(f"--{name}", type=float, default=0, metavar="PERCENT",
                           help=f"how much may be {name}")
    entries = verbs.add_parser("entries", help="compare a profile's entry counts with the truth")
    entries.add_argument("lab", type=Path)
    entries.add_argument("profile", type=Path, help="what --format llvm wrote for wide.*")
    views = verbs.add_parser("views", help="compare a listing and a timeline with the truth")
    views.add_argument("lab", type=Path)
    views.add_argument("cs_etm", type=Path, help="the command")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    if options.verb == "record":
        machine = dataclasses.replace(MACHINES[options.machine], return_stack=options.return_stack,
                                      timestamps=not options.no_timestamps, repeat=options.repeat)
        record(options.lab.resolve(), machine, options.kernel, options.workload, options.prefix)
    elif options.verb == "check":
        limits = Limits(options.lost, options.wrong)
        return 0 if check(options.lab, options.samples, options.scope, limits) else 1
    elif options.verb == "entries":
        return 0 if check_entries(options.lab, options.profile) else 1
    elif options.verb == "views":
        return 0 if check_views(options.lab, options.cs_etm.resolve()) else 1
    else:
        fetch = cache.vmlinux if options.verb == "vmlinux" else cache.vmlinuz
        print(fetch((options.lab / "raw/release").read_text()))
    return 0
