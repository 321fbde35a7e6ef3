# SPDX-License-Identifier: GPL-2.0
"""Installs from a clone of the last commit, as a user would. Each test builds everything afresh, so
they are not part of `make test`: run `python3 tests/e2e/release.py`.
"""
import os
import shutil
import sys
import unittest

from support import harness, installed


class Release(installed.TestCase):
    def setUp(self):
        self.execute("git", "clone", f"file://{harness.ROOT}", "clone")

    def make(self, *arguments):
        self.execute("make", "-C", "clone", f"-j{os.cpu_count()}", *arguments, timeout=1800)

    def test_from_a_clone(self):
        self.make("install", f"PREFIX={self.tmp}/local", "LDCONFIG=true")
        shutil.rmtree(self.tmp / "clone")
        self.assert_perf_runs_it(self.tmp / "local/bin")

    def test_from_the_packages_which_are_built_from_the_tarball(self):
        self.make("deb")
        packages = sorted((self.tmp / "clone/build").glob("*.deb"))
        self.assertEqual([path.name.split("_")[0] for path in packages],
                         ["cs-etm", "libcs-etm-dev", "libcs-etm1"])
        done = self.execute("lintian", "--allow-root", "--fail-on", "error,warning",
                            *self.tmp.glob("clone/build/deb/*.changes"), status=None)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        for package in packages:
            self.execute("dpkg-deb", "-x", package, "root")
        shutil.rmtree(self.tmp / "clone")

        root = self.tmp / "root"
        self.assert_perf_runs_it(root / "usr/bin")
        (libdir,) = (root / "usr/lib").iterdir()
        self.build_example(root / "usr/share/doc/libcs-etm-dev/examples/hot-branches.c", libdir,
                           PKG_CONFIG_SYSROOT_DIR=str(root))
        self.assert_example_is_right(LD_LIBRARY_PATH=str(libdir))


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(bool(result.skipped) or not result.wasSuccessful())
