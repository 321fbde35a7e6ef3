# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154

suite "ASan and UBSan" make test O=build-asan SANITIZE=address,undefined TEST_FLAGS="$without_perf"
suite "TSan" make test O=build-tsan SANITIZE=thread TEST_FLAGS="$without_perf" \
	ONLY='unit/session-properties-encoding e2e/test_exact.CommandThreads e2e/.*(jobs|threads)'
