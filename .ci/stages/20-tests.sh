# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The README's test command. What it skips is left for the perf stage.

suite "scripts/setup check" scripts/setup check \
	TEST_FLAGS="$without_perf --list-skipped build/skipped-tests"
