# shellcheck shell=bash
# The kernel's target, nvmet. Only what is made here is ever removed.

NVMET=/sys/kernel/config/nvmet

kernel_target_requires() {
	local transport=$1 backing=$2
	require_module nvmet "nvmet_$transport"
	[[ $backing != null ]] || require_module null_blk
}

kernel_target_up() {
	mount_configfs
	load_module nvmet
	load_module "nvmet_$1"
}

# kernel_target_null NUMBER SIZE_MIB BLOCK_BYTES
kernel_target_null() {
	local folder=/sys/kernel/config/nullb/nvmelab$1
	load_module null_blk nr_devices=0
	make_folder "$folder"
	echo "$2" >"$folder/size"
	echo "$3" >"$folder/blocksize"
	echo 0 >"$folder/irqmode"      # Complete at once, as SPDK's null device does.
	nproc >"$folder/submit_queues" # By default all CPUs share one queue of 64.
	echo 1024 >"$folder/hw_queue_depth"
	echo 1 >"$folder/power"
	wait_for 30 "null device $1" find_device "null:$1"
	echo none >"/sys/block/${NODE##*/}/queue/scheduler"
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
