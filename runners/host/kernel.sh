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

# Adds to the pool until MIB of it are free.
reserve_hugepages() {
	local pool=/sys/kernel/mm/hugepages/hugepages-2048kB wanted=$((($1 + 1) / 2)) total
	total=$(($(<$pool/nr_hugepages) + wanted - $(<$pool/free_hugepages)))
	if ((total > $(<$pool/nr_hugepages))); then
		set_value $pool/nr_hugepages "$total"
		(($(<$pool/nr_hugepages) >= total)) || fail "there is no room for $1 MiB of hugepages: lower hugepages_mib"
	fi
	if ! grep --quiet ' hugetlbfs .*pagesize=2M' /proc/mounts; then
		make_folder "$STATE/hugepages"
		mount_filesystem hugetlbfs "$STATE/hugepages" --options pagesize=2M
	fi
}
