# SPDX-License-Identifier: GPL-2.0
"""CoreSight recordings of real programs, with the truth to hold a decoder against."""
