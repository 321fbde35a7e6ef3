# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154

check "a short, seeded run of each fuzzer" make fuzz-smoke
