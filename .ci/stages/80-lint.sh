# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154

check "make lint" make -k -s lint V=1
