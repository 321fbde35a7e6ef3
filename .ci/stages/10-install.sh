# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The demo comes first, so that on a fresh machine it runs with its own packages alone.

check "scripts/setup demo" scripts/setup demo
check "the packages" scripts/setup install build test peers perf kernel lint fuzz
for version in 6.12 7.3; do
	check "stock perf $version" env -u MAKEFLAGS "$CS_ETM_SHARED/peers/stock-perf" "$version"
done
