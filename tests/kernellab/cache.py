# SPDX-License-Identifier: GPL-2.0
"""Where downloads and builds are kept, and how they get there."""
import contextlib
import fcntl
import hashlib
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tracelab.cache import CACHE as TRACELAB_CACHE

HERE = Path(__file__).resolve().parent
CACHE = TRACELAB_CACHE.parent / "kernellab"
APT = CACHE / "apt"


def run(*command: object, **options: Any) -> str:
    return str(subprocess.run([str(word) for word in command], check=True, text=True,
                              stdout=subprocess.PIPE, **options).stdout)


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Several labs may be made at once."""
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with open(CACHE / "locks" / name, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def apt(tool: str, *arguments: str, cwd: Path | None = None) -> str:
    """Runs apt for arm64 with a state of its own, leaving the host's alone."""
    options = ["-qq", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64",
               "-oAPT::Sandbox::User=root", f"-oDir::State::Lists={APT}/lists",
               f"-oDir::Cache={APT}", "-oDir::State::Status=/dev/null", "-oDebug::NoLocking=1"]
    with locked("apt"):
        if not (APT / "updated").exists():
            for name in "lists", "archives":
                (APT / name / "partial").mkdir(parents=True, exist_ok=True)
            run("apt-get", *options, "update")
            (APT / "updated").touch()
    return run(tool, *options, *arguments, cwd=cwd)


def kernel_release(package: str) -> str:
    """The release that a linux-image metapackage stands for."""
    found = re.search(r"Depends: linux-image-(\S+)", apt("apt-cache", "depends", package))
    if not found:
        raise SystemExit(f"{package} is not a kernel metapackage")
    return found[1]


def unpacked(name: str, *packages: str, dependencies: bool = False, only: str = "") -> Path:
    """A directory that holds the files of Debian's arm64 packages, or `only` one of them."""
    root, partial = CACHE / name, CACHE / f"{name}.partial"
    with locked(name):
        if root.exists():
            return root
        print("fetching", *packages, file=sys.stderr)
        if dependencies:
            plan = apt("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
            packages = tuple(re.findall(r"^Inst (\S+)", plan, re.MULTILINE))
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        apt("apt-get", "download", *packages, cwd=partial)
        for package in partial.glob("*.deb"):
            with subprocess.Popen(["dpkg", "--fsys-tarfile", package], stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL) as archive:
                run("tar", "x", *(["--occurrence", only] if only else []), stdin=archive.stdout,
                    cwd=partial)
            package.unlink()
        partial.rename(root)
    return root


def kernel_files(release: str) -> Path:
    return unpacked(release, f"linux-image-{release}")


def vmlinuz(release: str) -> Path:
    return kernel_files(release) / f"boot/vmlinuz-{release}"


def vmlinux(release: str) -> Path:
    path = f"./usr/lib/debug/boot/vmlinux-{release}"
    return unpacked(f"{release}-dbg", f"linux-image-{release}-dbg", only=path) / path


def built(source: str, compiler: str, *flags: str) -> Path:
    path = HERE / source
    target = CACHE / f"{path.stem}-{hashlib.sha1(path.read_bytes()).hexdigest()[:8]}"
    with locked(target.name):
        if not target.exists():
            run(compiler, "-O2", "-Wall", "-Wextra", *flags, path, "-o", target)
    return target
