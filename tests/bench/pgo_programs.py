# SPDX-License-Identifier: GPL-2.0
"""The programs that pgo.py optimises, from Debian's source packages."""
import json
import re
from dataclasses import dataclass
from pathlib import Path

from tracelab.cache import Missing, cached, run

WORKLOADS = Path(__file__).resolve().parent / "pgo-workloads"
RELEASE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
TEXT = "".join(f"{n * 7919 % 1013} w{n * 31 % 89} {n % 7}.{n % 13}\n" for n in range(5000))
RECORDS = json.dumps([{"id": n, "name": f"w{n * 31 % 89}\t", "tags": [n % 7, n % 3 == 0, None],
                       "place": {"x": n * 7919 % 1013, "y": "é" * (n % 3)}} for n in range(1500)])


@dataclass(frozen=True)
class Program:
    package: str
    sources: str  # a pattern for paths in the package
    flags: tuple[object, ...] = ()
    arguments: tuple[str, ...] = ()
    stdin: str = ""
    cxx: bool = False

    def compiler_arguments(self) -> list[object]:
        tree = source_tree(self.package)
        files = [path for path in sorted(tree.rglob("*"))
                 if re.fullmatch(self.sources, str(path.relative_to(tree)))]
        return ["-w", f"-I{tree}", f"-I{tree}/src", f"-I{tree}/include", *files, *self.flags]


PROGRAMS = {
    "lua": Program("lua5.4", r"src/(?!luac).*\.c",
                   ("-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0", "-lm"), ("-",),
                   (WORKLOADS / "words.lua").read_text()),
    "bzip2": Program("bzip2", r"(blocksort|huffman|\w+table|(de)?compress|bzlib|bzip2)\.c", (),
                     ("-c",), TEXT),
    "pugixml": Program("pugixml", r"src/pugixml\.cpp", (WORKLOADS / "xml.cpp",), cxx=True),
    "zlib": Program("zlib", r"\w+\.c|test/minigzip\.c", ("-DHAVE_UNISTD_H",), (), TEXT * 2),
    "libyaml": Program("libyaml", r"src/\w+\.c|tests/example-reformatter\.c",
                       ("-DYAML_VERSION_STRING=\"\"", "-DYAML_VERSION_MAJOR=0",
                        "-DYAML_VERSION_MINOR=0", "-DYAML_VERSION_PATCH=0"), (), RECORDS),
}


def apt_get(directory: Path, kind: str, *words: str) -> None:
    """Downloads from the host's Debian mirror, leaving the host's apt state alone."""
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                  "Label: Debian").split()
    if not mirrors:
        raise Missing("apt knows no Debian mirror")
    (directory / "lists/partial").mkdir(parents=True)
    (directory / "list").write_text(f"{kind} [signed-by={KEYRING}] {mirrors[0]} {RELEASE} main\n")
    options = ["-qq", "-oAPT::Architecture=arm64", "-oAPT::Architectures=arm64",
               "-oAPT::Sandbox::User=root", "-oDir::State::Status=/dev/null",
               f"-oDir::Etc::SourceList={directory}/list", "-oDir::Etc::SourceParts=-",
               f"-oDir::State::Lists={directory}/lists", f"-oDir::Cache={directory}"]
    run("apt-get", *options, "update")
    run("apt-get", *options, *words, cwd=directory)


def source_tree(package: str) -> Path:
    def unpack(directory: Path) -> None:
        apt_get(directory, "deb-src", "source", "--download-only", package)
        (directory / "tree").mkdir()
        (archive,) = (path for path in directory.glob("*.orig.tar.*") if path.suffix != ".asc")
        run("tar", "xf", archive, "-C", directory / "tree", "--strip-components=1")

    return cached(f"pgo/source-{package}", unpack) / "tree"


def clang_runtime(major: int) -> Path:
    """The library that Clang's instrumentation needs on AArch64."""
    def unpack(directory: Path) -> None:
        apt_get(directory, "deb", "download", f"libclang-rt-{major}-dev")
        run("dpkg", "-x", *directory.glob("*.deb"), directory)

    return next(cached(f"pgo/runtime-{major}", unpack).rglob("libclang_rt.profile-aarch64.a"))
