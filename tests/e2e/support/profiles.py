# SPDX-License-Identifier: GPL-2.0
"""What the tests of `cs-etm profile` share: readers of its text, and the truth in offsets."""
import collections
import re
import shutil
from pathlib import Path

from . import harness

SORT = harness.programs.WORKLOADS / "sort.c"


def sort_program(*flags, name="sort-demo"):
    return harness.compile_program(SORT, "-O2", "-g", "-gdwarf-4", *flags, name=name)


def build_id(program):
    return harness.perfdata.build_id(str(program)).hex()


def address_text(text):
    """The ranges and the branches in AutoFDO's or llvm-profgen's text."""
    def counter(arrow):
        counts = collections.Counter()
        for first, second, count in re.findall(rf"^(\w+){arrow}(\w+):(\d+)$", text, re.M):
            counts[int(first, 16), int(second, 16)] += int(count)
        return counts
    return counter("-"), counter("->")


def in_offsets(run, counts):
    """The pairs of addresses that lie in the run's own program, as offsets in its file."""
    (place,) = (m for m in run.mappings if Path(m.path).name == run.program.name)
    shift = place.start - place.offset
    return collections.Counter({(a - shift, b - shift): n for (a, b), n in counts.items()
                                if place.start <= a < place.end and place.start <= b < place.end})


def llvm_tool(name, version=19):
    """perf2bolt knows itself by its name, so the versioned links on PATH will not do."""
    return Path(shutil.which(name, path=f"/usr/lib/llvm-{version}/bin")
                or harness.tool(name if version == 19 else f"{name}-{version}"))


class TestCase(harness.TestCase):
    def profile(self, *inputs, binary=None, form=None, output=None, flags=(), **options):
        words = [word for path in inputs for word in ("-i", path)]
        for flag, value in ("--binary", binary), ("--format", form), ("-o", output):
            words += [flag, value] if value else []
        return self.cs_etm("profile", *words, *flags, **options)

    def ranges_and_branches(self, *inputs, binary, **options):
        return address_text(self.profile(*inputs, binary=binary, form="autofdo", **options).stdout)

    def refusal(self, *inputs, **options):
        """The message of a run that must fail and leave no file."""
        before = set(self.tmp.iterdir())
        done = self.profile(*inputs, output="refused", status="failure", **options)
        self.assertEqual(set(self.tmp.iterdir()), before)
        return done.stderr
