# SPDX-License-Identifier: GPL-2.0
"""Where line tables are found, what happens without them, and names that are hardly text."""
import ctypes.util
import http.server
import re
import shutil
import tempfile
import threading
from pathlib import Path

from support import harness
from support import source_profiles as sp

FORMATS = "gcc", "llvm", "lcov"


class Stripped(sp.TestCase):
    """Traces `app`, which is stripped. `app.debug` has the rest, and `whole/app` has it all."""

    def prepare(self, *flags, link=False):
        self.tmp = Path(tempfile.mkdtemp(dir=self.tmp))
        objcopy = harness.tool("aarch64-linux-gnu-objcopy")
        (self.tmp / "whole").mkdir()
        shutil.copy(harness.compile_program(sp.INLINING, "-O2", "-g", *flags),
                    self.tmp / "whole/app")
        self.execute(objcopy, "--only-keep-debug", "--compress-debug-sections", "whole/app",
                     "app.debug")
        self.execute(objcopy, "--strip-all", *["--add-gnu-debuglink=app.debug"] * link,
                     "whole/app", "app")
        self.program = self.tmp / "app"
        self.flow = harness.run_program(self.program)
        self.recording = harness.record(self.flow).path
        self.expected = self.profile("lcov", binary="whole/app").read_text()
        self.assertIn("FNDA:900,often\n", self.expected)
        (self.tmp / "lcov").unlink()
        notes = self.execute(harness.tool("readelf"), "-n", "app").stdout
        self.build_id = "".join(re.findall(r"Build ID: (\w+)", notes))

    def move_debug_file(self, path):
        (self.tmp / path).parent.mkdir(parents=True, exist_ok=True)
        (self.tmp / "app.debug").rename(self.tmp / path)

    def assert_found(self, *flags, **options):
        self.assertEqual(self.profile("lcov", *flags, **options).read_text(), self.expected)
        (self.tmp / "lcov").unlink()

    def assert_not_found(self, kind="lcov", **options):
        self.assertFalse(self.profile(kind, status="failure", **options).exists())
        self.assertIn("app: no line tables", self.done.stderr)


class Local(Stripped):
    def test_without_line_tables_nothing_is_written(self):
        self.prepare()
        for kind in FORMATS:
            self.assert_not_found(kind)

    def test_the_debug_file_as_binary(self):
        self.prepare()
        self.assert_found(binary="./app.debug")

    def test_the_debug_file_alone_serves_saved_counts(self):
        for flags in (), ("-fuse-ld=lld", "-B/usr/lib/llvm-19/bin", "-Wl,--build-id"):
            with self.subTest(flags):
                harness.tool("ld.lld-19")
                self.prepare(*flags)
                expected = self.profile("llvm", binary="whole/app").read_text()
                self.recording = self.profile("counts")
                self.program.unlink()
                self.assertEqual(self.profile("llvm", binary="./app.debug").read_text(), expected)

    def test_by_build_id(self):
        for place, flags in ((".debug/.build-id/{}/debug", ()),
                             ("cache/.build-id/{}/debug", ("--buildid-dir", "cache")),
                             ("root/usr/lib/debug/.build-id/{}.debug", ("--symfs", "root"))):
            with self.subTest(place):
                self.prepare()
                for path in (Path(mapping.path) for mapping in self.flow.mappings):
                    copy = self.tmp / "root" / path.relative_to("/")
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(path, copy)
                self.move_debug_file(place.format(f"{self.build_id[:2]}/{self.build_id[2:]}"))
                self.assert_found(*flags)

    def test_by_debug_link(self):
        self.prepare(link=True)
        self.assert_found()
        self.move_debug_file(".debug/app.debug")
        self.assert_found()

    def test_a_link_to_another_build_is_not_followed(self):
        for flags in (), ("-Wl,--build-id=none",):
            with self.subTest(flags):
                self.prepare(*flags, link=True)
                self.assert_found()
                shutil.copy(harness.compile_program(sp.INLINING, "-O1", "-g", *flags),
                            self.tmp / "app.debug")
                self.assert_not_found()


class Debuginfod(Stripped):
    def test_only_when_asked_to(self):
        if not ctypes.util.find_library("debuginfod"):
            self.skipTest("libdebuginfod is not installed")
        self.prepare()
        files = {f"/buildid/{self.build_id}/debuginfo": (self.tmp / "app.debug").read_bytes()}
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200 if self.path in files else 404)
                self.send_header("Content-Length", str(len(files.get(self.path, b""))))
                self.end_headers()
                self.wfile.write(files.get(self.path, b""))

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        self.assert_not_found()
        self.assert_found(binary="whole/app", env=env)
        self.assertEqual(asked, [])
        self.assert_found(env=env)
        self.assertEqual(asked, list(files))


class Oddities(sp.TestCase):
    def test_split_dwarf_and_dwz_keep_inlining(self):
        def profile_of(*flags, then=()):
            self.tmp = Path(tempfile.mkdtemp(dir=self.tmp))
            self.execute(harness.tool(harness.A64_GCC), "-O2", "-g", *flags, sp.INLINING, "-o", "a")
            if then:
                shutil.copy(self.tmp / "a", self.tmp / "b")
                self.execute(*then)
            self.program = self.tmp / "a"
            self.recording = harness.record(harness.run_program(self.program)).path
            return self.profile("llvm").read_text()

        plain = profile_of()
        self.assertIn(" clamp:", plain)
        self.assertEqual(profile_of("-gsplit-dwarf"), plain)
        self.assertEqual(profile_of(then=(harness.tool("dwz"), "-m", "common", "a", "b")), plain)

    def test_no_line_ran(self):
        lines = harness.compile_program("int unused(void) { return 1; }", "-g", "-c")
        self.trace("int main(void) { return 0; }", lines)
        for kind in FORMATS:
            self.assertFalse(self.profile(kind, status="failure").exists())
            self.assertIn("none of the code that ran has line tables", self.done.stderr)

    def test_names_stay_text(self):
        self.trace("""#line 1 "/PATH-TO-REPLACE.c"
            __attribute__((noinline)) int NAME_TO_REPLACE(volatile int n) { return n; }
            int main(void) { return NAME_TO_REPLACE(0); }""", "-O1", "-g")
        odd = b'#"a;b",c: \n\xff\xc3\xa9!'
        image = self.program.read_bytes()
        (self.tmp / "twin").write_bytes(re.sub(rb"(PATH|NAME).TO.REPLACE", odd, image))

        gcov = sp.Gcov(self.profile("gcc", binary="./twin").read_bytes())
        self.assertIn(odd.decode(errors="surrogateescape"), gcov.functions)

        name = r'\x23"a;b",c\x3a\x20\x0a\xffé!'
        functions = sp.read_llvm(self.profile("llvm", binary="./twin").read_text("utf-8"))
        self.assertEqual(functions[name].calls, 1)
        shown = self.execute(harness.tool("llvm-profdata-19"), "show", "--sample", "llvm").stdout
        self.assertIn(f"Function: {name}:", shown)
        self.assertIn(f"calls: {name}:1", shown)

        files = sp.read_lcov(self.profile("lcov", binary="./twin").read_text("utf-8"))
        self.assertEqual(files[r'/#"a;b",c: \x0a\xffé!.c'].functions,
                         {"main": 1, r'#"a;b"\x2cc: \x0a\xffé!': 1})
