# SPDX-License-Identifier: GPL-2.0
"""The library keeps what it has released, and exports only what its manual page describes."""
import re
import shutil
import sys

from support import harness
from abi import abi

SHARED_LIBRARY = harness.BUILD / "libcs-etm.so"


class Released(harness.TestCase):
    def exported(self, *arguments):
        lines = self.execute("nm", "--defined-only", "--extern-only", *arguments).stdout
        return sorted(re.findall(r"^\w+ [^A] (\S+)$", lines, re.MULTILINE))

    def current(self, *include):
        if sys.maxsize < 1 << 32:
            self.skipTest("the released layouts are those of 64-bit machines")
        return abi.current(*include)

    def test_the_shared_library_has_each_symbol_in_its_version_and_no_other(self):
        facts = abi.released()
        due = [f"{name}@@{facts[f'symbol {name}']}" for name in abi.names(facts, "symbol")]
        self.assertIn("cs_etm_session__new@@CS_ETM_1.0", due)
        self.assertEqual(self.exported("--dynamic", SHARED_LIBRARY), sorted(due))
        self.assertIn("[libcs-etm.so.1]", self.execute("readelf", "-d", SHARED_LIBRARY).stdout)

    def test_the_static_library_has_the_same(self):
        found = self.exported(harness.BUILD / "libcs-etm.a")
        self.assertEqual([name for name in found if not name.startswith("__")],
                         sorted(abi.names(abi.released(), "symbol")))

    def test_no_field_value_or_prototype_has_changed(self):
        old, new = abi.released(), self.current()
        self.assertEqual(abi.breaks(old, new), [])
        self.assertEqual([key for key in new if key not in old], [], "run `make abi-update`")

    def test_changes_that_break_programs_are_seen(self):
        before = self.current()
        for header, old, new, broken in [
            ("sample.h", "ip, addr, period;", "addr, ip, period;", "field cs_etm_sample.ip"),
            ("sample.h", "from, to, flags;", "from, to, flags, more;", "size cs_etm_branch"),
            ("sample.h", "CS_ETM_A32,", "CS_ETM_A16, CS_ETM_A32,", "value CS_ETM_T32"),
            ("session.h", "bool last);", "uint64_t last);", "function cs_etm_session__flush"),
            ("sample.h", "};\n\n#endif", "uint64_t more;\n};\n\n#endif", None),
        ]:
            with self.subTest(change=new):
                shutil.copytree(harness.ROOT / "include", self.tmp, dirs_exist_ok=True)
                path = self.tmp / "cs-etm" / header
                self.assertIn(old, path.read_text())
                path.write_text(path.read_text().replace(old, new))
                keys = [line.split(":")[0] for line in abi.breaks(before, self.current(self.tmp))]
                self.assertIn(broken, keys or [None])

    def test_the_manual_page_declares_each_function_and_struct(self):
        page = (harness.ROOT / "Documentation/libcs-etm.3").read_text()
        functions = re.findall(r"\\fB(cs_etm_\w+)\\fR\((?!\))", page)
        exported = [name.split("@")[0] for name in self.exported("--dynamic", SHARED_LIBRARY)]
        self.assertEqual(sorted(functions), sorted(exported))
        structs = dict(re.findall(r"^\.B struct (\w+)\n(.*?)^\.[TPS]", page, re.M | re.DOTALL))
        for struct, field in (name.split(".") for name in abi.names(self.current(), "field")):
            if field != "size":
                self.assertRegex(structs.get(struct, ""), rf"\\fI{field}\\fR", struct)

    def test_each_header_stands_alone_in_c_and_cpp(self):
        headers = sorted((harness.ROOT / "include/cs-etm").iterdir())
        cpp = harness.tool("aarch64-linux-gnu-g++")
        for compiler in ("cc", "-xc", "-std=c99"), (cpp, "-xc++", "-std=c++11"):
            self.execute(*compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only",
                         f"-I{harness.ROOT}/include", *headers)
