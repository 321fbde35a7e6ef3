# SPDX-License-Identifier: GPL-2.0
"""Holds what cs-etm's views show of a lab against the truth."""
import json
from pathlib import Path

from .cache import run
from .symbols import Symbols
from .truth import Truth

LEAST_SLEEP = 0.9  # of the idle task's time: the workload has it sleep for milliseconds


def sleep_share(timeline: str) -> float:
    parsed = json.loads(timeline)
    events = parsed["traceEvents"] if isinstance(parsed, dict) else parsed
    idle = next(event["tid"] for event in events
                if event["name"] == "thread_name" and event["args"]["name"] == "swapper/0")
    calls = sorted((event["ts"], event["dur"], event["name"]) for event in events
                   if event["ph"] == "X" and event["tid"] == idle)
    total, covered = 0.0, 0.0
    for start, length, _ in calls:
        total += max(start + length - max(start, covered), 0)
        covered = max(covered, start + length)
    return float(sum(length for _, length, name in calls if name == "cpu_do_idle") / total)


def check_views(lab: Path, cs_etm: Path) -> bool:
    """For a lab whose timestamps are on the kernel's clock."""
    options = "-i", lab / "wide.kcore", "--symfs", lab / "root"
    signals = Truth.load(lab).starts.count(Symbols(lab).address["signal_setup_done"])
    calls = run(cs_etm, "trace", "--calls", *options)
    shown, asleep = calls.count("[signal handler]"), sleep_share(
        run(cs_etm, "timeline", "-o", "-", *options))
    names = [name for name in ("vectors@el0t_64_sync", "vectors@el1h_64_irq") if name in calls]
    print(f"{shown} signal handlers for {signals}; the idle task sleeps {asleep:.1%} of its time;",
          "vectors:", *names)
    return shown == signals and asleep > LEAST_SLEEP and len(names) == 2
