# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The other stages use this machine's OpenCSD, which on Debian 12 is 1.3.

suite "OpenCSD 1.5" scripts/test-port opencsd-1.5 --may-skip '^$'
suite "arm64 under QEMU" scripts/test-port arm64 --may-skip '^$'
