# SPDX-License-Identifier: GPL-2.0
"""Mixins that run the same test through `cs-etm inject` and through `perf inject`."""
import re

from . import harness

ENGINES = "native", "opencsd"


class Door:
    def inject(self, made, itrace="i100il16", *flags, engine="native", jobs=2, strip=True,
               **options):
        """Writes out.data."""
        flags += ("--strip",) * strip + ("--vmlinux", made.vmlinux) * bool(made.vmlinux)
        (self.tmp / "out.data").unlink(missing_ok=True)
        return self.open_door(engine, jobs, "-i", made.path, "-o", "out.data", f"--itrace={itrace}",
                              *flags, **options)

    def output(self):
        return (self.tmp / "out.data").read_bytes()

    def assert_exact(self, name, period=100, depth=16):
        """Both engines give the truth. Returns what the native one said."""
        made, itrace = harness.recording(name), f"i{period}il{depth}"
        said = self.inject(made, itrace, "-v").stderr
        self.assert_samples(made, "out.data", period, depth)
        native = self.output()
        self.inject(made, itrace, engine="opencsd")
        if self.output() != native:
            with self.subTest(engine="opencsd"):
                self.assert_samples(made, "out.data", period, depth)
        return said

    def assert_native_alone(self, said):
        native, opencsd = re.search(r"native engine decoded ([\d,]+) bytes, and OpenCSD ([\d,]+)",
                                    said).groups()
        self.assertEqual((native != "0", opencsd), (True, "0"))


class Command(Door):
    def open_door(self, engine, jobs, *arguments, **options):
        return self.cs_etm("inject", "--engine", engine, f"-j{jobs}", *arguments, **options)


class Perf(Door):
    def setUp(self):
        harness.our_perf()

    def open_door(self, engine, jobs, *arguments, **options):
        (self.tmp / ".perfconfig").write_text(f"[cs-etm]\nengine = {engine}\njobs = {jobs}\n")
        return self.perf("inject", *arguments, **options)
