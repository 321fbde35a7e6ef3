# SPDX-License-Identifier: GPL-2.0
"""Runs one program on one recording, and checks that ours did the whole job."""
import os
import re
import resource
import signal
import statistics
import struct
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tracelab.cache import tool
from tracelab.machines import ETE_DEVARCH
from tracelab.perfdata import instruction_samples
from tracelab.recording import Recording
from tracelab.scenarios import ALL

AUXTRACE_SIZE = 48
SECONDS_BETWEEN_PAUSES = 1

Pause = Callable[[], None] | None


@dataclass
class Timing:
    seconds: float
    peak_mb: float


def trace_buffers(made: Recording) -> list[tuple[int, int]]:
    """The file offset and size of each AUX buffer."""
    with open(made.path, "rb") as file:
        (data_offset,) = struct.unpack_from("<Q", file.read(48), 40)
    out = made.writer
    return [(data_offset + at + AUXTRACE_SIZE, struct.unpack_from("<Q", out.data, at + 8)[0])
            for at in out.index]


def opencsd_work(made: Recording) -> str:
    """The input of bare-opencsd.c."""
    system = made.writer.system
    core, config = system.core, system.trace_config()
    rows: list[tuple[object, ...]] = [
        ("unit", system.trace_id(cpu), config, *core.id_registers, ETE_DEVARCH * core.ete)
        for cpu in system.cpus[:1 if core.ete else None]]
    rows += [("code", 0 if system.per_thread else tid, m.start, m.end, m.offset, m.path)
             for tid, m in made.writer.mapped]
    rows += [("trace", *buffer) for buffer in trace_buffers(made)]
    return "".join(" ".join(f"{word:x}" if isinstance(word, int) else str(word) for word in row)
                   + "\n" for row in rows)


class Subject:
    """What is kept of a recording. The rest would only crowd the page cache."""

    def __init__(self, name: str, piped: Path | None = None) -> None:
        made = ALL[name]()
        if piped:
            made.writer.save_piped(piped)
        self.name, self.path, self.opencsd_work = name, made.path, opencsd_work(made)
        self.instructions = made.decodable or sum(s.last - s.first + 1 for s in made.stretches)
        self.cpus = len({stretch.who.cpu for stretch in made.stretches}) or 1
        self.trace_mb = sum(size for _, size in trace_buffers(made)) / 1e6
        paths = [m.path for _, m in made.writer.mapped]
        self.binary = next((path for path in paths if "libsqlite3" in path), paths[0])


def finish_with_pauses(child: subprocess.Popen[str],
                       pause: Callable[[], None]) -> tuple[tuple[str, str], float]:
    """What the child printed, and the seconds for which its process group was stopped."""
    stopped = 0.0
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return child.communicate(timeout=SECONDS_BETWEEN_PAUSES), stopped
            os.killpg(child.pid, signal.SIGSTOP)
            began = time.perf_counter()
            pause()
            stopped += time.perf_counter() - began
            os.killpg(child.pid, signal.SIGCONT)
    finally:
        if child.returncode is None:
            os.killpg(child.pid, signal.SIGKILL)


class Timer:
    """Commands run in `directory`, which is also their HOME, and write the file `out` there."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        self.directory, self.out = directory, directory / "out"
        self.piped = directory / "piped.data"
        (directory / ".perfconfig").write_text("[cs-etm]\njobs = 1\n")

    def once(self, command: Sequence[object], stdin: str = "",
             pause: Pause = None) -> tuple[float, str]:
        """With `pause`, the command and its clock are stopped now and then, for that to run."""
        self.out.unlink(missing_ok=True)
        environment = {"HOME": str(self.directory), "PATH": os.environ["PATH"]}
        words, began = [str(word) for word in command], time.perf_counter()
        with subprocess.Popen(words, cwd=self.directory, env=environment, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, start_new_session=bool(pause)) as child:
            (out, err), stopped = (finish_with_pauses(child, pause) if pause
                                   else (child.communicate(stdin), 0))
        seconds = time.perf_counter() - began - stopped
        if child.returncode:
            raise RuntimeError(f"{' '.join(words)} exited with {child.returncode}:\n{err}")
        return seconds, out or err

    def measure(self, command: Sequence[object], runs: int, stdin: str = "",
                pause: Pause = None) -> tuple[Timing, str]:
        """The median of the runs, after one that measures memory; or with none, that one's time."""
        # A child of ours would start out with our own peak.
        seconds, said = self.once([tool("time"), "-f", "%M", "-o", "peak", *command], stdin, pause)
        times = [self.once(command, stdin)[0] for _ in range(runs)] or [seconds]
        peak_kib = int((self.directory / "peak").read_text())
        return Timing(statistics.median(times), peak_kib * 1024 / 1e6), said

    def count_instructions(self, command: Sequence[object]) -> int:
        self.once([tool("valgrind"), "--tool=callgrind", "--callgrind-out-file=calls", *command])
        return int(re.findall(r"summary: (\d+)", (self.directory / "calls").read_text())[0])

    def serial_share(self, command: Sequence[object]) -> float:
        """Of the process's CPU time, start and exit included: what is neither a job nor a write."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        said = self.once([*command, "-v"])[1]
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        whole = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return 1 - sum(map(float, re.findall(r"([\d.]+) s of CPU time", said))) / whole

    def sampled_instructions(self) -> int:
        return sum(sample.period for sample in instruction_samples(self.out))
