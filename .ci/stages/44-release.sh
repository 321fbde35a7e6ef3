# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154

check "the packaging tools" scripts/setup install deb
check "installs from a clone, and from the .deb" env -u MAKEFLAGS python3 tests/e2e/release.py
