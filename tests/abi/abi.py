#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What programs rely on in libcs-etm's headers, as facts that can be compared between versions.

As a command, it adds new facts to tests/abi/released, and new functions to libcs-etm.map under the
symbol version that it is given. It never changes or removes a fact.
"""
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASED = ROOT / "tests/abi/released"
VERSION_SCRIPT = ROOT / "libcs-etm.map"
IN_ARRAYS = ["cs_etm_branch"]  # these cannot grow; other structs may, at their end

# From "KIND NAME" to what is known of it. For example, from "field cs_etm_branch.to" to its offset,
# size and type, "8 8 uint64_t".
Facts = dict[str, str]


def split_declarator(text: str) -> tuple[str, str]:
    """The name in a declaration, and its type without any parameter's name."""
    function = re.fullmatch(r"(.*?)(?:\(\*(\w+)\)|(\w+))\((.*)\)", text)
    if function:
        result, pointer, name, parameters = function.groups()
        types = [parameter if parameter == "void" else split_declarator(parameter)[1]
                 for parameter in parameters.split(", ")]
        return pointer or name, f"{result}{'(*)' if pointer else ''}({', '.join(types)})"
    plain = re.fullmatch(r"(.*[ *])(\w+)(\[\w+\])?", text)
    if not plain:
        raise ValueError(f"cannot read the declaration '{text}'")
    return plain[2], plain[1].strip() + ("[]" if plain[3] else "")


def fields(body: str) -> Iterator[tuple[str, str]]:
    for declaration in filter(None, map(str.strip, body.split(";"))):
        first, *others = [declaration] if "(" in declaration else declaration.split(", ")
        name, kind = split_declarator(first)
        yield name, kind
        for other in others:
            yield split_declarator(f"{kind.rstrip(' *')} {other}")


def questions(headers: str) -> Iterator[tuple[str, list[str], str]]:
    """Each fact's key, the C expressions that give its numbers, and its type."""
    text = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
    for name in re.findall(r"^#define (CS_ETM_\w+) +\(?\d", text, re.MULTILINE):
        yield f"value {name}", [name], ""
    text = " ".join(re.sub(r"^#.*", "", text, flags=re.MULTILINE).split())
    for body in re.findall(r"enum \w+ \{(.*?)\}", text):
        for name in re.findall(r"(?:^|,) (\w+)", body):
            yield f"value {name}", [name], ""
    for struct, body in re.findall(r"struct (\w+) \{(.*?)\}", text):
        if struct in IN_ARRAYS:
            yield f"size {struct}", [f"sizeof(struct {struct})"], ""
        for name, kind in fields(body):
            if name != "reserved":
                yield f"field {struct}.{name}", [f"offsetof(struct {struct}, {name})",
                                                 f"sizeof(((struct {struct} *)0)->{name})"], kind
    for word, marker in ("typedef", "typedef"), ("function", "CS_ETM_API"):
        for declaration in re.findall(rf"{marker} (.*?);", text):
            name, kind = split_declarator(declaration)
            yield f"{word} {name}", [], kind


def current(include: Path = ROOT / "include") -> Facts:
    """The facts of the headers in a directory, as this machine's compiler lays them out."""
    asked = list(questions("".join(path.read_text() for path in sorted(include.glob("*/*.h")))))
    prints = "".join(f'printf("%lld ", (long long)({number}));'
                     for _, numbers, _ in asked for number in numbers)
    with tempfile.TemporaryDirectory() as directory:
        program = f"{directory}/facts"
        subprocess.run(["cc", f"-I{include}", "-xc", "-", "-o", program], check=True, text=True,
                       input="#include <stdio.h>\n#include <cs-etm/cs-etm.h>\n"
                             f"int main(void) {{ {prints} }}\n")
        answers = iter(subprocess.check_output([program], text=True).split())
    return {key: " ".join([*(next(answers) for _ in numbers), kind]).strip()
            for key, numbers, kind in asked}


def released() -> Facts:
    """Besides the headers' facts, these have each function's version, as "symbol NAME"."""
    lines = RELEASED.read_text().splitlines()
    rows = [line.split(" ", 2) for line in lines if not line.startswith("#")]
    return {f"{kind} {name}": value for kind, name, value in rows}


def names(facts: Facts, kind: str) -> list[str]:
    return [key.split()[1] for key in facts if key.startswith(f"{kind} ")]


def breaks(old: Facts, new: Facts) -> list[str]:
    return [f"{key}: was {value}, is {new.get(key, 'gone')}" for key, value in old.items()
            if new.get(key) != value and not key.startswith("symbol ")]


def version_script(facts: Facts) -> str:
    versions: dict[str, list[str]] = {}
    for name in names(facts, "symbol"):
        versions.setdefault(facts[f"symbol {name}"], []).append(name)
    text = "/* SPDX-License-Identifier: GPL-2.0 */\n/* Written by `make abi-update`. */\n"
    parent = ""
    for version, symbols in versions.items():
        text += f"\n{version} {{\nglobal:\n" + "".join(f"\t{name};\n" for name in sorted(symbols))
        text += f"}} {parent};\n" if parent else "local:\n\t*;\n};\n"
        parent = version
    return text


def update(version: str) -> int:
    old, new = released(), current()
    if broken := breaks(old, new):
        print("These changes would break programs:", *broken, sep="\n  ", file=sys.stderr)
        return 1
    new |= {f"symbol {name}": version for name in names(new, "function")}
    added = [f"{key} {value}\n" for key, value in new.items() if key not in old]
    with RELEASED.open("a") as file:
        file.writelines(added)
    VERSION_SCRIPT.write_text(version_script(released()))
    print(f"added {len(added)} lines to {RELEASED.relative_to(ROOT)}")
    return 0


if __name__ == "__main__":
    sys.exit(update(sys.argv[1]) if len(sys.argv) == 2 else "usage: abi.py SYMBOL_VERSION")
