# shellcheck shell=bash
# Modules, configfs and hugepages: had for as long as we need them, and then given back.

# load_module NAME [PARAMETER...]
load_module() {
	local SCOPE=session action file module
	[[ ! -d /sys/module/$1 ]] || return 0
	while read -r action file _; do
		module=${file##*/} && module=${module%%.ko*} && module=${module//-/_}
		[[ $action != insmod || -d /sys/module/$module ]] || on_undo unload_module "$module"
	done < <(modprobe --show-depends "$1")
	modprobe "$@"
}

# One that is in use by now has become someone else's, and stays.
unload_module() {
	[[ ! -d /sys/module/$1 ]] || holds_within 2 rmmod "$1" 2>/dev/null || true
}

mount_filesystem() {
	on_undo unmount "$2"
	mount --types "$1" "${@:3}" none "$2"
}

unmount() {
	! mountpoint --quiet "$1" || umount "$1"
}

mount_configfs() {
	local SCOPE=session
	load_module configfs
	mountpoint --quiet /sys/kernel/config || mount_filesystem configfs /sys/kernel/config
}

# reserve_hugepages MIB [NODE...]: adds to each NUMA node's pool, or to the host's, until MIB of it
# are free. Free pages may all lie on one node, where they are far from half of the work.
reserve_hugepages() {
	local node
	(($# > 1)) || grow_pool /sys/kernel/mm "$1" "this host"
	for node in "${@:2}"; do grow_pool "/sys/devices/system/node/node$node" "$1" "NUMA node $node"; done
	if ! grep --quiet ' hugetlbfs .*pagesize=2M' /proc/mounts; then
		make_folder "$STATE/hugepages"
		mount_filesystem hugetlbfs "$STATE/hugepages" --options pagesize=2M
	fi
}

# grow_pool FOLDER MIB PLACE
grow_pool() {
	local pool=$1/hugepages/hugepages-2048kB lacking
	lacking=$((($2 + 1) / 2 - $(<"$pool/free_hugepages")))
	((lacking <= 0)) || try_value "$pool/nr_hugepages" $(($(<"$pool/nr_hugepages") + lacking)) ||
		fail "$3 has no room for $2 MiB of hugepages: lower hugepages_mib"
}
