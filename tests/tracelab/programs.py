# SPDX-License-Identifier: GPL-2.0
"""Builds or unpacks the Arm programs that are traced, and runs them under QEMU."""
import shutil
import struct
from collections.abc import Sequence
from pathlib import Path

from . import qemu
from .cache import HERE, Missing, cached, digest, run, stored, tool

WORKLOADS = HERE / "workloads"
GUEST_PACKAGES = ["libc6", "libgcc-s1", "^libreadline8(t64)?$", "libtinfo6", "zlib1g", "sqlite3",
                  "libsqlite3-0", "lua5.4"]
A64_GCC, A32_GCC = "aarch64-linux-gnu-gcc", "arm-linux-gnueabihf-gcc"
EM_ARM = 40


def compile_program(source: Path | str, *flags: object, name: str = "program",
                    compiler: str = A64_GCC, suffix: str = ".c") -> Path:
    """Builds a file, or text in the language of `suffix`. The result is shared: only read it."""
    path = source if isinstance(source, Path) else stored(name + suffix, source.encode())
    target = ["--target=aarch64-linux-gnu"] * ("clang" in compiler)
    key = digest(compiler, name, path.name, path, *flags)
    # Debug information names the source, so it must outlive the checkout that built it.
    if not any(path.parent.glob("*.h")):
        path = stored(path.name, path.read_bytes())
    else:
        key = digest(key, str(path), *sorted(path.parent.glob("*.h")))

    def build(directory: Path) -> None:
        directory.mkdir()
        run(compiler, *target, path, *flags, "-o", directory / name)

    return cached(f"programs/{key}", build) / name


def symbols(program: Path) -> dict[str, int]:
    """The link addresses of an ELF file's symbols, without the Thumb bit."""
    rows = (line.split() for line in run("readelf", "-sW", program).splitlines())
    return {row[7]: int(row[1], 16) & ~(row[3] == "FUNC")
            for row in rows if len(row) >= 8 and row[0][0].isdigit() and row[6] != "UND"}


def unpack_packages(root: Path) -> None:
    """Unpacks the distribution's arm64 packages, leaving the host's apt state alone."""
    apt = root / "apt"
    (apt / "lists/partial").mkdir(parents=True)
    options = ["-qq", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64",
               "-oAPT::Sandbox::User=root", f"-oDir::State::Lists={apt}/lists",
               f"-oDir::Cache={apt}", "-oDir::State::Status=/dev/null"]
    try:
        run("apt-get", *options, "update")
        run("apt-get", *options, "download", *GUEST_PACKAGES, cwd=apt)
    except RuntimeError as error:
        raise Missing(f"apt cannot download arm64 packages: {error}") from error
    for package in apt.glob("*.deb"):
        run("dpkg", "-x", package, root)
    shutil.rmtree(apt)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")


def package_root() -> Path:
    return cached("root", unpack_packages)


def elf_around(code: bytes | bytearray, address: int) -> bytes:
    """An A64 ELF file that holds `code` at `address`, and at offset 4096."""
    header = struct.pack("<4s3B9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 2, 183, 1, address, 64, 0, 0, 64,
                         56, 1, 64, 0, 0)
    segment = struct.pack("<II6Q", 1, 5, 4096, address, address, len(code), len(code), 4096)
    return (header + segment).ljust(4096, b"\0") + code


def is_aarch32(program: Path) -> bool:
    with open(program, "rb") as file:
        return bool(struct.unpack_from("<H", file.read(20), 18)[0] == EM_ARM)


def log_execution(program: Path, arguments: Sequence[object], stdin: str, root: Path | None,
                  plugin: bool = True) -> Path:
    """Runs a program. Returns a directory with flow_plugin.c's files, and `stdout`."""
    emulator, triple = (("qemu-arm", "arm-linux-gnueabihf") if is_aarch32(program)
                        else ("qemu-aarch64", "aarch64-linux-gnu"))
    words = [str(word) for word in (program, *arguments)]

    def log(directory: Path) -> None:
        directory.mkdir()
        (directory / "stdin").write_text(stdin)
        # A fixed seed, so that the same program takes much the same path on every machine.
        command = [tool(emulator), "-L", str(root or f"/usr/{triple}"), "-seed", "1", *words]
        logger = qemu.log_by_plugin if plugin and qemu.has_plugins(emulator) else qemu.log_by_text
        if status := logger(command, directory):
            raise RuntimeError(f"{' '.join(words)} exited with {status}")

    key = digest(HERE / "flow_plugin.c", program, words, stdin, plugin)
    return cached(f"flows/{program.name}-{key}", log)
