# shellcheck shell=bash
# Requirements. An unmet one is reported and the call goes on, so that all are listed at once.

missing() {
	problem "$@"
	MISSING=$((MISSING + 1))
}

has_command() {
	command -v "$1" >/dev/null
}

require_command() {
	has_command "$1" || missing "$1 is missing: install $2"
}

require_root() {
	((EUID == 0)) || missing "$1 needs root"
}

has_module() {
	[[ -d /sys/module/$1 ]] || modprobe --dry-run --quiet "$1" 2>/dev/null
}

require_module() {
	local module
	for module in "$@"; do
		has_module "$module" || missing "the kernel has no module $module"
	done
}

# require_room SECONDS: a run's files wait on the host until it ends. Most are samples of each CPU,
# which a long run takes seldom enough for them to stay within 96 MiB.
require_room() {
	local samples_mib=$(($1 * $(getconf _NPROCESSORS_ONLN) * 500 >> 20)) needed_mib free_mib
	needed_mib=$((16 + (samples_mib < 96 ? samples_mib : 96)))
	free_mib=$(free_mib_in "$STATE")
	((free_mib >= needed_mib)) ||
		missing "${STATE%/*} has $free_mib MiB free, and the files of the longest run need $needed_mib"
}

free_mib_in() {
	echo $(($(stat --file-system --format='%a * %S' "$1") >> 20))
}

require_address() {
	has_command ip || {
		require_command ip iproute2
		return 0
	}
	local transport=$1 address=$2 interface
	interface=$(interface_of "$address")
	if [[ ! $interface ]]; then
		missing "no interface has the address $address"
	elif [[ $transport == rdma && ! $(rdma_device_of "$interface") ]]; then
		missing "$interface ($address) has no RDMA device"
	fi
}

# require_spdk FILE...: each relative to SPDK's folder.
require_spdk() {
	local file
	for file in "$@"; do
		[[ -e $SPDK_DIR/$file ]] || missing "$SPDK_DIR/$file is missing: is spdk_dir a built SPDK?"
	done
	[[ -d /sys/kernel/mm/hugepages/hugepages-2048kB ]] || missing "the kernel has no 2 MiB hugepages"
}

require_spdk_rdma() {
	[[ $(spdk_setting RDMA) != n ]] || missing "SPDK in $SPDK_DIR was built without RDMA"
}

spdk_setting() {
	sed -n "s/^CONFIG_$1?\{0,1\}=//p" "$SPDK_DIR/mk/config.mk" 2>/dev/null || true
}
