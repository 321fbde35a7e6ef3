# SPDX-License-Identifier: GPL-2.0
"""Where tracelab keeps what it makes. Any number of processes and checkouts may share it."""
import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("CS_ETM_SHARED") or HERE.parents[2] / "shared")
CACHE = Path(os.environ.get("CS_ETM_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cs-etm"))
CACHE = CACHE.resolve() / "tracelab"


class Missing(Exception):
    """A tool or a file that this machine lacks. Tests skip on it."""


def tool(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise Missing(f"{name} is not installed")
    return found


def run(program: str, *arguments: object, cwd: Path | None = None) -> str:
    """Returns what a tool printed, which must succeed."""
    command = [tool(program), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def digest(*parts: object) -> str:
    """A short name for the parts. A file stands for its contents."""
    total = hashlib.sha1()
    for part in parts:
        data = part.read_bytes() if isinstance(part, Path) and part.is_file() else part
        total.update(data if isinstance(data, (bytes, bytearray)) else repr(data).encode())
    return total.hexdigest()[:12]


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with open(CACHE / "locks" / digest(name), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The file or directory `name`. One process makes it, and it appears only when whole."""
    path = CACHE / name
    if path.exists():
        return path
    with locked(name):
        if not path.exists():
            partial = path.with_name(path.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            make(partial)
            partial.rename(path)
    return path


def stored(name: str, data: bytes) -> Path:
    """A file with this base name and these contents."""
    return cached(f"files/{digest(data)}/{name}", lambda path: path.write_bytes(data))


def host_library(name: str, *flags: str) -> Path:
    source = HERE / f"{name}.c"
    return cached(f"{name}-{digest(source, *flags)}.so",
                  lambda path: run("gcc", "-O2", "-shared", "-fPIC", *flags, source, "-o", path))
