# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The checks of ../shared/tracelab, which is the standard that tests/tracelab was copied from.

tracelab=$CS_ETM_SHARED/tracelab/tracelab

# true_samples DOOR ENGINE RECORDING ITRACE PERIOD DEPTH
true_samples() {
	local inject=(build/cs-etm inject --engine "$2") out=$work/out.data recording verdict
	[ "$1" = cs-etm ] || inject=(build/perf inject)
	printf '[cs-etm]\nengine = %s\n' "$2" >"$work/perfconfig"
	recording=$("$tracelab" make "$3") &&
		PERF_CONFIG=$work/perfconfig "${inject[@]}" -i "$recording" -o "$out" \
			--itrace="$4" --strip || return
	# The same bytes need not be checked again.
	verdict=$scratch/true-$3-$4-$(sha1sum <"$out" | cut -c-40)
	[ -e "$verdict" ] || "$tracelab" samples "$3" "$out" --period "$5" --depth "$6" || return
	touch "$verdict"
}

# true_counts RECORDING BINARY
true_counts() {
	local recording binary
	recording=$("$tracelab" make "$1") &&
		binary=$(find "$(dirname "$recording")/root" -type f -name "$2*" \
			\( -path '*/bin/*' -o -name '*.so*' \)) &&
		build/cs-etm profile -i "$recording" --binary "$binary" --format bolt \
			-o "$work/counts" &&
		"$tracelab" counts "$1" "$2" "$work/counts"
}

check "make perf" make all perf WERROR=1
recordings=$("$tracelab" list | grep -v '^bench-')
# First, since two checks must not make the same one at once.
# shellcheck disable=SC2086 # a list of words
check "make the recordings" "$tracelab" make $recordings
for door in cs-etm perf; do
	for engine in native opencsd; do
		for name in $recordings; do
			# The check knows a last sample by its thread and period alone. At 1000 two of
			# the 128 CPUs end alike in those, and it wants a last sample from both.
			[ "$name" = trbe-128-cpus ] && period=1001 || period=1000
			check_aside "$door, $engine: $name" \
				true_samples $door $engine "$name" "i${period}il64" "$period" 64
		done
		check_aside "$door, $engine: sort-v0 at i7il16" true_samples $door $engine sort-v0 i7il16 7 16
		check_aside "$door, $engine: sort-v0 at il64" true_samples $door $engine sort-v0 il64 100000 64
	done
done

for pair in sort:sort-demo sqlite:libsqlite3 lua-retstack:lua5.4 \
	{etr,trbe}-cpus:{sort-demo,libsqlite3,lua5.4} etr-family:{sort-demo,lua5.4} \
	exec:{libsqlite3,lua5.4}; do
	check_aside "counts: $pair" true_counts "${pair%:*}" "${pair#*:}"
done
