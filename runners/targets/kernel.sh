# shellcheck shell=bash
# The kernel's target, nvmet. Only what is made here is ever removed.

NVMET=/sys/kernel/config/nvmet

kernel_target_requires() {
	local transport=$1 backing=$2
	require_module nvmet "nvmet_$transport"
	[[ $backing == nvme ]] || require_module null_blk
}

kernel_target_up() {
	mount_configfs
	load_module nvmet
	load_module "nvmet_$1"
}

# kernel_target_subsystem NQN HOSTNQN...
kernel_target_subsystem() {
	local subsystem=$NVMET/subsystems/$1 host
	for host in "${@:2}"; do
		[[ -d $NVMET/hosts/$host ]] || make_folder "$NVMET/hosts/$host"
	done
	make_folder "$subsystem"
	echo 0 >"$subsystem/attr_allow_any_host"
	for host in "${@:2}"; do
		make_link "$NVMET/hosts/$host" "$subsystem/allowed_hosts/$host"
	done
}

# kernel_target_key HOSTNQN...: a key holds for all subsystems, so the host must be ours alone.
kernel_target_key() {
	local host
	for host in "$@"; do
		grep --quiet --fixed-strings "${NVMET}/hosts/$host'" "$STATE/undo.$SCOPE".* ||
			fail "nvmet already knows the host $host, and a key would change what others have set up"
		[[ -e $NVMET/hosts/$host/dhchap_key ]] || fail "this kernel's nvmet was built without authentication"
		cat "$STATE/key" >"$NVMET/hosts/$host/dhchap_key"
	done
}

# kernel_target_namespace NQN NSID UUID DEVICE
kernel_target_namespace() {
	local namespace=$NVMET/subsystems/$1/namespaces/$2
	need_free_device "$4"
	make_folder "$namespace"
	printf %s "$NODE" >"$namespace/device_path"
	echo "$3" >"$namespace/device_uuid"
	echo 1 >"$namespace/enable"
}

# kernel_target_port ATTRIBUTE=VALUE... -- NQN...
kernel_target_port() {
	local id=20000 nqn
	while [[ -e $NVMET/ports/$id ]]; do id=$((id + 1)); done
	local port=$NVMET/ports/$id
	make_folder "$port"
	while [[ $1 != -- ]]; do
		[[ -f $port/${1%%=*} ]] || fail "an nvmet port has no attribute ${1%%=*}"
		echo "${1#*=}" >"$port/${1%%=*}" || fail "an nvmet port does not take $1"
		shift
	done
	for nqn in "${@:2}"; do
		make_link "$NVMET/subsystems/$nqn" "$port/subsystems/$nqn" ||
			fail "nvmet cannot listen on $(<"$port/addr_traddr") port $(<"$port/addr_trsvcid"): is it taken?"
	done
}

# Sets PORT to ours at an address. Only our ports have our subsystems.
find_port() {
	local link
	for link in "$NVMET"/ports/*/subsystems/"$2"; do
		PORT=${link%/subsystems/*}
		[[ $(<"$PORT/addr_traddr") != "$1" ]] || return 0
	done
	fail "nvmet has no port for $2 at $1"
}

# kernel_target_close_port ADDRESS NQN...
kernel_target_close_port() {
	local nqn
	fault_await
	for nqn in "${@:2}"; do
		find_port "$1" "$nqn"
		on_undo restore_link "$NVMET/subsystems/$nqn" "$PORT/subsystems/$nqn"
		rm "$PORT/subsystems/$nqn"
	done
}

restore_link() {
	[[ -L $2 ]] || ln -s "$1" "$2"
}

# kernel_target_ana ADDRESS NQN...
kernel_target_ana() {
	find_port "$1" "$2"
	fault_await
	set_value "$PORT/ana_groups/1/ana_state" inaccessible
}

kernel_target_describe() {
	local nqn file link
	for nqn in "$@"; do
		for file in "$NVMET/subsystems/$nqn"/{attr_allow_any_host,attr_version,namespaces/*/device_{path,uuid}}; do
			fact_from nvmet "${file#"$NVMET"/}" value "$file"
		done
		for link in "$NVMET"/ports/*/subsystems/"$nqn"; do
			for file in "${link%/subsystems/*}"/{addr,param}_*; do
				fact_from nvmet "${file#"$NVMET"/}" value "$file"
			done
		done
	done
}

kernel_target_options() {
	local nqn link file
	for nqn in "$@"; do
		for link in "$NVMET"/ports/*/subsystems/"$nqn"; do
			for file in "${link%/subsystems/*}"/{addr,param}_*; do option_from "port_${file##*/}" "$file"; done
		done
	done
}
