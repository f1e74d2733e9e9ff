# shellcheck shell=bash
# An array or DPU that we can only connect to. All of this runs on the initiators.

# The kernel would join our connection to theirs, and their paths would carry our load.
external_target_requires() {
	local controller
	for controller in /sys/class/nvme/nvme*; do
		read_value "$controller/subsysnqn"
		[[ $VALUE != "$1" ]] || missing "${controller##*/} is already connected to $1, and not by nvmelab"
	done
}

# external_target_describe DEVICE: the multipath state.
external_target_describe() {
	local path name
	find_device "$1" || return 0
	find_paths "$NODE"
	for path in "${PATHS[@]}"; do
		name=${path##*/}
		fact_from path "$name" address "$path/device/address"
		fact_from path "$name" state "$path/device/state"
		fact_from path "$name" ana_state "$path/ana_state"
		fact_from path "$name" iopolicy "/sys/block/${NODE##*/}/device/iopolicy"
	done
}

# external_target_links DEVICE: how many paths carry load. The default policy keeps to one.
external_target_links() {
	local path count=0
	find_device "$1" || return 0
	find_paths "$NODE"
	for path in "${PATHS[@]}"; do
		read_value "$path/ana_state"
		[[ ${VALUE:-optimized} != optimized ]] || count=$((count + 1))
	done
	read_value "/sys/block/${NODE##*/}/device/iopolicy"
	[[ ${VALUE:-numa} != numa ]] || count=1
	option_found links "$count"
}
