# SPDX-License-Identifier: GPL-2.0
"""Times our decoders and their peers side by side. scripts/bench runs it."""
