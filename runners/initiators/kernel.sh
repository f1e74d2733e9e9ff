# shellcheck shell=bash
# The kernel's initiator, through nvme-cli.

kernel_initiator_requires() {
	require_command nvme nvme-cli
	require_module "nvme_$1"
}

# connect_flags_requires FLAG...: an older nvme-cli lacks those for authentication and TLS.
connect_flags_requires() {
	local help flag
	has_command nvme || return 0
	help=$(nvme connect --help 2>&1) || true
	for flag in "$@"; do
		[[ $help == *"$flag"* ]] || missing "nvme connect has no option $flag in $(nvme version | sed -n 1p)"
	done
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

# kernel_initiator_authenticate TRANSPORT NQN ADDRESS OPTION...: connects with a secret.
# A kernel without authentication ignores it, as does any kernel if the target does not ask for it.
kernel_initiator_authenticate() {
	local before
	before=$(last_kernel_message)
	kernel_initiator_connect "$@"
	find_controllers "$2" "$3"
	[[ -e ${CONTROLLERS[0]}/dhchap_secret ]] ||
		fail "the connection to $2 is not authenticated: this kernel was built without NVMe authentication"
	[[ $(kernel_messages_since "$before") == *"${CONTROLLERS[0]##*/}: qid 0: authenticated"* ]] ||
		fail "the connection to $2 is not authenticated: the target did not ask for the secret"
}

kernel_initiator_with_key() {
	kernel_initiator_authenticate "$@" "--dhchap-secret=$(<"$STATE/key")"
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

# kernel_initiator_options DEVICE: the options of `nvme connect` that a controller shows.
kernel_initiator_options() {
	local path name transport
	find_device "$1" || return 0
	find_paths "$NODE"
	for path in "${PATHS[@]}"; do
		read_value "$path/device/sqsize"
		option_found connect_queue_size "${VALUE:+$((VALUE + 1))}"
		# The count includes the queues for writes and for polling.
		if [[ ${ASKED[connect_nr_write_queues]:-0}${ASKED[connect_nr_poll_queues]:-0}${ASKED[poll_queues]:-0} == 000 ]]; then
			read_value "$path/device/queue_count"
			option_found connect_nr_io_queues "${VALUE:+$((VALUE - 1))}"
		fi
		read_value "$path/queue/io_poll"
		[[ $VALUE != 0 ]] || option_found connect_nr_poll_queues 0
		option_from connect_keep_alive_tmo "$path/device/kato"
		for name in ctrl_loss_tmo reconnect_delay fast_io_fail_tmo; do
			read_value "$path/device/$name"
			option_found "connect_$name" "${VALUE/off/-1}"
		done
		read_value "$path/device/tls_key"
		if [[ $VALUE ]]; then option_found connect_tls on; else option_found connect_tls off; fi
		# A TCP connection is made only if both ends agree on the digests. RDMA has none.
		read -r transport <"$path/device/transport"
		for name in connect_{hdr,data}_digest; do
			if [[ $transport == tcp ]]; then option_found "$name" "${ASKED[$name]:-}"; else option_found "$name" off; fi
		done
	done
}

# kernel_initiator_features DEVICE: digests, authentication and poll queues.
kernel_initiator_features() {
	local path controller queues
	find_device "$1" || return 0
	find_paths "$NODE"
	for path in "${PATHS[@]}"; do
		option_found digest "${ASKED[digest]:-}" # Linux connects only if the target grants them.
		read_value "$path/device/dhchap_secret"
		if [[ ${VALUE:-none} == none ]]; then option_found auth none; else option_found auth dhchap; fi
		controller=$(realpath "$path/device")
		queues=$(dmesg 2>/dev/null | sed -n "s|.* ${controller##*/}: .*/\([0-9]*\) default/read/poll queues.*|\1|p" | tail -n 1) || true
		read_value "$path/queue/io_poll"
		[[ $VALUE == 1 ]] || queues=0
		option_found poll_queues "$queues"
	done
}
