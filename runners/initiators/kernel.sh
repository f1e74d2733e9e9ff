# shellcheck shell=bash
# The kernel's initiator, through nvme-cli.

kernel_initiator_requires() {
	require_command nvme nvme-cli
	require_module "nvme_$1"
}

# kernel_initiator_connect TRANSPORT NQN ADDRESS OPTION...
kernel_initiator_connect() {
	local transport=$1 nqn=$2 address=$3 said
	load_module "nvme_$transport"
	find_controllers "$nqn" "$address"
	((${#CONTROLLERS[@]} == 0)) || fail "this host is already connected to $nqn, and not by this run"
	on_undo kernel_initiator_disconnect "$nqn" "$address"
	said=$(nvme connect "${@:4}" --transport="$transport" --nqn="$nqn" --traddr="$address" 2>&1) ||
		fail "cannot connect to $nqn at $address: ${said//$'\n'/; }"
}

find_controllers() {
	local controller
	CONTROLLERS=()
	for controller in /sys/class/nvme/nvme*; do
		read_value "$controller/subsysnqn"
		[[ $VALUE == "$1" ]] || continue
		read_value "$controller/address"
		[[ $VALUE != "traddr=$2,"* ]] || CONTROLLERS+=("$controller")
	done
}

kernel_initiator_disconnect() {
	local controller
	find_controllers "$@"
	for controller in "${CONTROLLERS[@]}"; do
		echo 1 >"$controller/delete_controller" || [[ ! -e $controller ]] || return 1
	done
}

kernel_initiator_await() {
	holds_within 60 find_device "$1" || fail "$WHY_NOT"
}

# kernel_initiator_describe NUMBER DEVICE: the negotiated queues, and the CPUs that feed each.
kernel_initiator_describe() {
	local queue nqn
	find_device "$2" || return 0
	device_describe "$@"
	read_value "${PATHS[0]}/device/subsysnqn"
	nqn=$VALUE
	read_value "${PATHS[0]}/device/sqsize"
	fact controller "$nqn" queue_size "${VALUE:+$((VALUE + 1))}"
	read_value "${PATHS[0]}/device/queue_count"
	fact controller "$nqn" io_queues "${VALUE:+$((VALUE - 1))}"
	for queue in "${PATHS[0]}"/mq/*; do
		fact_from queue "$1" "${queue##*/}" "$queue/cpu_list"
	done
}
