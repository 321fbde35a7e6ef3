# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Real kernels, booted under QEMU, against what they ran: see tests/kernellab.

kernellab=tests/kernellab/kernellab
labs=$scratch/labs

# Two at a time. The old kernel has no CONFIG_KALLSYMS_ALL, and a call in ftrace that stays a gap.
record_labs() {
	xargs -L1 -P2 "$kernellab" record <<-END
		$labs/patch --workload patch
		$labs/kpti --machine etm4
		$labs/ete
		$labs/old --machine a53 --workload ftrace --kernel linux-image-arm64
	END
}

# true_kernel DOOR LAB RECORDING KERNEL ITRACE [OPTION...], where KERNEL is vmlinux, vmlinuz or -.
true_kernel() {
	local door=$1 lab=$labs/$2 recording=$3 kernel=$4 itrace=$5 out=$work/out.data
	local inject=(build/cs-etm inject)
	shift 5
	[ "$door" = cs-etm ] || inject=(build/perf inject)
	[ "$kernel" = - ] || inject+=(--vmlinux "$("$kernellab" "$kernel" "$lab")")
	"${inject[@]}" -i "$lab/$recording" --symfs "$lab/root" --itrace="$itrace" --strip -o "$out" &&
		"$kernellab" check "$lab" "$out" --scope "${recording%.*}" "$@"
}

# same_at_any_jobs LAB
same_at_any_jobs() {
	local jobs vmlinux
	vmlinux=$("$kernellab" vmlinux "$labs/$1") || return
	for jobs in 1 5; do
		build/cs-etm inject -j$jobs -i "$labs/$1/wide.data" --symfs "$labs/$1/root" \
			-k "$vmlinux" --itrace=i97il --strip -o - >"$work/j$jobs.data" || return
	done
	cmp "$work/j1.data" "$work/j5.data"
}

# true_entries LAB
true_entries() {
	local vmlinux
	vmlinux=$("$kernellab" vmlinux "$labs/$1") &&
		build/cs-etm profile -i "$labs/$1/wide.data" --symfs "$labs/$1/root" -k "$vmlinux" \
			--binary vmlinux --format llvm -o "$work/kernel.prof" &&
		llvm-profdata-19 merge --sample --extbinary "$work/kernel.prof" \
			-o "$work/kernel.afdo" &&
		"$kernellab" entries "$labs/$1" "$work/kernel.prof"
}

check "make perf" make all perf WERROR=1
if check "boot the kernels" record_labs &&
	check "fetch the vmlinux" "$kernellab" vmlinux "$labs/ete"; then
	while read -ra row; do
		for door in cs-etm perf; do
			check_aside "$door: ${row[*]}" true_kernel $door "${row[@]}"
		done
	done <<-END
		ete wide.kcore - i1i
		ete task.kcore - i1i
		kpti wide.kcore - i1i
		kpti task.kcore - i1i
		ete wide.data vmlinux i1i --lost 0.3
		kpti wide.data vmlinux i1i --lost 0.3
		patch wide.kcore vmlinux i1i --lost 0.1
		patch wide.kcore - i1i --lost 0.1
		old wide.kcore - i1i --lost 0.5 --wrong 0.02
		old wide.data vmlinuz i1i --lost 1 --wrong 0.02
		ete wide.kcore - i97ig64 --lost 0.1 --wrong 0.05
		kpti wide.kcore - i97ig64 --lost 0.5 --wrong 0.05
		ete task.kcore - i97ig64 --lost 10 --wrong 0.5
	END
	check_aside "the same on any number of threads" same_at_any_jobs patch
	check_aside "entry counts" true_entries ete
	check_aside "signals, vectors and sleep" "$kernellab" views "$labs/ete" build/cs-etm
fi
