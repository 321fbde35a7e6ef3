# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154

for compiler in gcc clang-19; do
	check "no warnings with $compiler" \
		make all test-programs O="build-$compiler" CC="$compiler" WERROR=1
done
