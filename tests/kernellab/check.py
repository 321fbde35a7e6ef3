# SPDX-License-Identifier: GPL-2.0
"""Holds a decoder's samples against the truth."""
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .perfdata import PerfData
from .samples import Samples
from .stacks import Stacks
from .symbols import Symbols
from .truth import RANGE, Truth

DEPTH = 64
SHARE_TOLERANCE = 0.05


class Limits(NamedTuple):
    """In percent: of the instructions that ran, or of the call chains. With none, all is exact."""
    lost: float = 0
    wrong: float = 0


def by_function(counts: Counter[int], symbols: Symbols) -> Counter[str]:
    functions: Counter[str] = Counter()
    for address, count in counts.items():
        functions[symbols.function(address)] += count
    return functions


def report(what: str, counts: Counter[int], total: int, symbols: Symbols) -> None:
    worst = ", ".join(f"{name} {n:,}" for name, n in by_function(counts, symbols).most_common(5))
    print(f"{what:14}{counts.total():12,} {counts.total() / total:8.3%}  {worst}")


def by_address(ranges: bytes) -> Counter[tuple[int, int]]:
    counts: Counter[tuple[int, int]] = Counter()
    for (start, length, tid), times in Counter(RANGE.iter_unpack(ranges)).items():
        for address in range(start, start + 4 * length, 4):
            counts[address, tid] += times
    return counts


def in_any_thread(counts: Counter[tuple[int, int]]) -> Counter[int]:
    merged: Counter[int] = Counter()
    for (address, _), times in counts.items():
        merged[address] += times
    return merged


def check_all(ran: bytes, decoded: bytes, symbols: Symbols, limits: Limits) -> bool:
    """An instruction is wrong if its address was decoded more often than it ran: a lower bound."""
    if ran == decoded:
        print("exact: every instruction, in order and in its thread")
        return True
    expected_in, found_in = by_address(ran), by_address(decoded)
    expected, found = in_any_thread(expected_in), in_any_thread(found_in)
    total, lost, wrong = expected.total(), expected - found, found - expected
    misplaced = in_any_thread(found_in - expected_in) - wrong
    functions = by_function(expected, symbols)
    invented = Counter({address: n for address, n in wrong.items()
                        if symbols.function(address) not in functions})
    print(f"{'ran':14}{total:12,}")
    report("lost", lost, total, symbols)
    report("wrong", wrong, total, symbols)
    report("  never called", invented, total, symbols)
    report("wrong thread", misplaced, total, symbols)
    return (any(limits) and not invented and 100 * lost.total() <= limits.lost * total
            and 100 * (wrong + misplaced).total() <= limits.wrong * total)


def check_shares(truth: Truth, spans: list[range], samples: Samples, symbols: Symbols) -> bool:
    """What `perf report` would show for each function, beside what it executed."""
    starts: Counter[int] = Counter()
    for step in itertools.chain.from_iterable(map(truth.steps, spans)):
        starts[step.start] += step.length
    sampled: Counter[int] = Counter()
    for address, _, period, _ in samples:
        sampled[address] += period
    ran, shown = by_function(starts, symbols), by_function(sampled, symbols)
    errors = {name: abs(shown[name] / shown.total() - ran[name] / ran.total())
              for name in ran | shown}
    print(f"{'shown':>8}{'ran':>8}")
    for name in sorted(errors, key=errors.__getitem__, reverse=True)[:5]:
        print(f"{shown[name] / shown.total():8.2%}{ran[name] / ran.total():8.2%}  {name}")
    return max(errors.values()) < SHARE_TOLERANCE


def check_chains(truth: Truth, spans: list[range], samples: Samples, symbols: Symbols,
                 limits: Limits) -> bool:
    """Samples are placed by their periods, so this needs a decoder that loses nothing."""
    steps = Stacks(symbols).follow(truth.steps(range(spans[0].start, spans[-1].stop)))
    traced = itertools.chain.from_iterable(
        itertools.repeat(n % 2 == 0, stop - start) for n, (start, stop) in
        enumerate(itertools.pairwise(edge for span in spans for edge in (span.start, span.stop))))
    steps = itertools.compress(steps, traced)
    verdicts = {name: Counter[int]() for name in ("right", "too short", "wrong")}
    ahead = 0
    for address, _, period, chain in samples:
        ahead -= period
        while ahead < 0:
            step, stack = next(steps)
            ahead += step.length
        if address != step.start + 4 * (step.length - 1 - ahead):
            raise SystemExit(f"the sample at {address:#x} is out of step with the truth")
        callers, expected = chain[1:], [frame.resume for frame in reversed(stack)][:DEPTH - 1]
        # A caller may be given as the call or as the instruction after it.
        fits = all(0 <= resume - caller <= 4 for caller, resume in zip(callers, expected))
        verdict = ("wrong" if not fits or len(callers) > len(expected) else
                   "too short" if len(callers) < len(expected) else "right")
        verdicts[verdict][address] += 1
    total = sum(counts.total() for counts in verdicts.values())
    for verdict, counts in verdicts.items():
        report(verdict, counts, total, symbols)
    return (100 * (total - verdicts["right"].total()) <= limits.lost * total
            and 100 * verdicts["wrong"].total() <= limits.wrong * total)


def check(lab: Path, path: Path, scope: str, limits: Limits) -> bool:
    symbols, samples = Symbols(lab), Samples(path)
    if all(period == 1 for _, _, period, _ in itertools.islice(samples, 100)):
        ran = (lab / f"truth/{scope}.ranges").read_bytes()
        return check_all(ran, samples.ranges(), symbols, limits)
    truth = Truth.load(lab)
    spans = truth.traced(scope, symbols, PerfData(lab / "raw/guest.data/data"))
    if samples.has_chains:
        return check_chains(truth, spans, samples, symbols, limits)
    return check_shares(truth, spans, samples, symbols)


def check_entries(lab: Path, profile: Path) -> bool:
    """An LLVM text profile's entry counts, against how often each function's start ran."""
    symbols, entered = Symbols(lab), Counter[str]()
    ranges = (lab / "truth/wide.ranges").read_bytes()
    ran = in_any_thread(by_address(ranges))
    ran[RANGE.unpack_from(ranges)[0]] -= 1  # that call came before the trace
    for start, name in zip(symbols.starts, symbols.names):
        entered[name.partition(".")[0]] += ran[start] * (not re.search(r"\.cold|\.part", name))
    shown = {name: int(count) for name, count in
             re.findall(r"^(\w+)[.\w]*:\d+:(\d+)$", profile.read_text(), re.MULTILINE)}
    wrong = [f"{name} {count:,} for {entered[name]:,}" for name, count in shown.items()
             if count != entered[name]]
    print(f"{len(shown) - len(wrong):,} of {len(shown):,} entry counts are right", *wrong[:20],
          sep="\n")
    return bool(shown) and not wrong
