# shellcheck shell=bash
# Several paths to a subsystem, under either initiator: their policy, state and counts.

# has_live_paths COUNT DEVICE: sets LIVE to the number that can carry I/O.
has_live_paths() {
	local path
	LIVE=0
	find_device "$2" || return 1
	find_paths "$NODE"
	for path in "${PATHS[@]}"; do
		read_value "$path/device/state"
		[[ $VALUE == live ]] || continue
		read_value "$path/ana_state"
		[[ ${VALUE:-optimized} != *optimized ]] || LIVE=$((LIVE + 1))
	done
	((LIVE >= $1))
}

# kernel_initiator_policy POLICY COUNT DEVICE: the policy is the subsystem's, and goes with it.
kernel_initiator_policy() {
	holds_within 60 has_live_paths "$2" "$3" || fail "only $LIVE of $2 paths to ${3#*@} can carry I/O"
	echo "$1" >"/sys/block/${NODE##*/}/device/iopolicy" || fail "this kernel has no path policy $1"
}

# kernel_initiator_paths COUNT DEVICE: after a fault, a path takes a moment to come back.
kernel_initiator_paths() {
	holds_within 60 has_live_paths "$@" || true
	option_found paths "$LIVE"
	option_from path_policy "/sys/block/${NODE##*/}/device/iopolicy"
}

# kernel_path_counters NUMBER ADDRESS DEVICE...
kernel_path_counters() {
	local device path counts total=0
	for device in "${@:3}"; do
		find_device "$device" || continue
		find_paths "$NODE"
		for path in "${PATHS[@]}"; do
			read_value "$path/device/address"
			[[ $VALUE == "traddr=$2,"* ]] || continue
			read -r -a counts <"$path/stat"
			# Reads, writes and discards, each with those that were merged into them.
			total=$((total + counts[0] + counts[1] + counts[4] + counts[5] + counts[11] + counts[12]))
		done
	done
	fact path "$1" ios "$total"
}

# spdk_paths_start ADDRESS...: SPDK's counts last only as long as the load, so they are sampled.
spdk_paths_start() {
	local number
	for ((number = 1; number <= $#; number++)); do fact path "$number" ios 0; done
	on_undo rm -f "$STATE"/initiator.socket{,.lock}
	at_monitors_end keep_monitor_file paths.txt
	start_tagged /dev/null python3 -I -S -c "$SPDK_RPC" --paths "$STATE/initiator.socket" "$MONITORS/paths.txt" "$@"
}

# The sample is the number of paths, their policy, and the I/Os of each.
spdk_paths_end() {
	local sample number
	[[ -e paths.txt ]] || return 0
	read -r -a sample <paths.txt
	for ((number = 2; number < ${#sample[@]}; number++)); do fact path $((number - 1)) ios "${sample[number]}"; done
}

spdk_paths_describe() {
	local count policy
	[[ -e paths.txt ]] || return 0
	read -r count policy _ <paths.txt
	option_found paths "$count"
	option_found path_policy "${policy#active-active}" # Before 24.05 it does not say which kind.
}
