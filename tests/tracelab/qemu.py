# SPDX-License-Identifier: GPL-2.0
"""Two ways to get the files that flow_plugin.c describes. Each returns QEMU's exit status.

The plugin is much the quicker, but a static QEMU, such as Debian 13's, cannot load one.
"""
import array
import concurrent.futures
import ctypes
import os
import re
import signal
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

from .cache import Missing, host_library, run

PTRACE_TRACEME, PTRACE_CONT, PTRACE_DETACH, PTRACE_SETOPTIONS = 0, 7, 17, 0x4200
PTRACE_O_TRACEEXIT, PTRACE_EVENT_EXIT = 0x40, 6
LISTED = re.compile(rb"0x(\w+):  (\w+)(?: (\w{4}))?  ")


def has_plugins(qemu: str) -> bool:
    return "-plugin" in run(qemu, "-h")


def start(command: list[str], flags: list[str], directory: Path,
          before: Callable[[], object] | None = None) -> subprocess.Popen[bytes]:
    """The program reads the file `stdin`, and writes `stdout`."""
    with open(directory / "stdin", "rb") as stdin, open(directory / "stdout", "wb") as stdout:
        return subprocess.Popen([command[0], *flags, *command[1:]], stdin=stdin, stdout=stdout,
                                env={"PATH": os.defpath}, preexec_fn=before)


def log_by_plugin(command: list[str], directory: Path) -> int:
    major = int(re.findall(r"version (\d+)", run(command[0], "--version"))[0])
    plugin = host_library("flow_plugin", f"-DPLUGIN_VERSION={2 if major >= 9 else 1}")
    return start(command, ["-plugin", f"{plugin},out={directory}"], directory).wait()


def convert(log: Path, directory: Path) -> None:
    """QEMU lists a block just before it first runs, and names it by its host address each time."""
    blocks, code, ids = bytearray(), bytearray(), array.array("I")
    known: dict[bytes, int] = {}
    listed: list[tuple[int, int, int]] = []
    with open(log, "rb") as lines:
        for line in lines:
            if line.startswith(b"Trace"):
                name = line[:line.index(b"[")]
                if listed:
                    known[name] = len(blocks) // 16
                    blocks += struct.pack("<QII", listed[0][0], len(listed), listed[-1][1])
                    code += b"".join(struct.pack("<QII", *insn) for insn in listed)
                    listed.clear()
                ids.append(known[name])
            elif found := LISTED.match(line):
                address, first, second = found.groups(b"")
                listed.append((int(address, 16), int(second + first, 16), len(first + second) // 2))
    for file, data in ("blocks", blocks), ("code", code), ("ids", ids.tobytes()):
        (directory / file).write_bytes(data)


def ptrace(request: int, pid: int = 0, data: int = 0) -> None:
    if ctypes.CDLL(None).ptrace(request, pid, None, ctypes.c_void_p(data)):
        raise OSError("ptrace failed")


def log_by_text(command: list[str], directory: Path) -> int:
    log = directory / "log"
    os.mkfifo(log)
    try:
        process = start(command, ["-d", "in_asm,exec,nochain", "-D", str(log)], directory,
                        lambda: ptrace(PTRACE_TRACEME))
    except subprocess.SubprocessError as error:
        raise Missing(f"{command[0]} has no plugins, and ptrace is not allowed") from error
    pid = process.pid
    with concurrent.futures.ThreadPoolExecutor() as pool:
        converted = pool.submit(convert, log, directory)
        # The process is stopped as it exits, while its mappings are still there to read.
        os.waitpid(pid, 0)
        ptrace(PTRACE_SETOPTIONS, pid, PTRACE_O_TRACEEXIT)
        status = 0
        while status >> 8 != signal.SIGTRAP | PTRACE_EVENT_EXIT << 8:
            ptrace(PTRACE_CONT, pid, os.WSTOPSIG(status))
            _, status = os.waitpid(pid, 0)
        (directory / "maps").write_bytes(Path(f"/proc/{pid}/maps").read_bytes())
        ptrace(PTRACE_DETACH, pid)
        process.wait()
        os.close(os.open(log, os.O_RDWR))  # frees the reader, if QEMU never opened the log
        converted.result()
    log.unlink()
    return process.returncode
