# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Builds perf around our module, and runs the tests that had to skip without it.

test_perf() {
	local version=$1 directory=$2 source
	source=$("$CS_ETM_SHARED/peers/stock-perf" --source "$version")
	check "make perf from Linux $version" \
		make perf O="$directory" KERNEL_SRC="${source:-none}" WERROR=1 &&
		suite "tests on perf $version" make test O="$directory" TEST_FLAGS="$no_skips" \
			ONLY="$(xargs 2>/dev/null <build/skipped-tests)"
}

test_perf 6.12 build
test_perf 7.3 build-gcc
