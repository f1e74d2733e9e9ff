# shellcheck shell=bash
# From a link's address to its NIC.

interface_of() {
	local interface
	read -r _ interface _ < <(ip -oneline address show to "$1" 2>/dev/null) || true
	echo "${interface:-}"
}

# Prints the ports that carry an interface: itself, or those under a VLAN, a bond or a bridge.
ports_of() {
	local lower=("/sys/class/net/$1"/lower_*) each
	((${#lower[@]})) || echo "$1"
	for each in "${lower[@]}"; do ports_of "${each##*/lower_}"; done
}

# Prints an interface and all that lie on top of it, each after the one below.
interfaces_over() {
	local upper
	echo "$1"
	for upper in "/sys/class/net/$1"/upper_*; do interfaces_over "${upper##*/upper_}"; done
}

# A container's VLAN or macvlan loses its link or its MTU with the interface below, and sysfs does
# not show it.
carries_no_container() {
	local interface indexes='' namespaces namespace links
	for interface in $(interfaces_over "$1"); do indexes+=${indexes:+|}$(<"/sys/class/net/$interface/ifindex"); done
	sees_all_processes || return 1
	# A path to each network namespace, but for our own.
	namespaces=$(stat --dereference --format='%i %n' /proc/self/ns/net /run/netns/* /proc/[0-9]*/ns/net 2>/dev/null) || true
	[[ $namespaces ]] || refuse "the network namespaces cannot be listed" || return
	while read -r _ namespace; do
		[[ ! $namespace -ef /proc/self/ns/net ]] || continue
		links=$(nsenter "--net=$namespace" ip -oneline -details link show 2>/dev/null) ||
			[[ ! -e $namespace ]] || refuse "the interfaces of $namespace cannot be listed" || return
		interface=$(sed -nE "s/^[0-9]+: ([^@]+)@if($indexes): .* (vlan|macvlan|macvtap|ipvlan|ipvtap) .*/\1/p" <<<"$links")
		[[ ! $interface ]] || refuse "it carries ${interface//$'\n'/, }, of another network namespace" || return
	done < <(sort --unique --key=1,1 <<<"$namespaces")
}

# The PCI device of a port. A virtio NIC sits one level below its own.
pci_folder_of() {
	local device=/sys/class/net/$1/device
	[[ -e $device/local_cpulist ]] || device+=/..
	[[ ! -e $device/local_cpulist ]] || echo "$device"
}

# RoCE, soft or not, names the interface in a GID. InfiniBand shares its PCI device with the port.
rdma_device_of() {
	local path port device
	path=$(grep -lsxF "$1" /sys/class/infiniband/*/ports/*/gid_attrs/ndevs/{?,??} /dev/null || true)
	path=${path#/sys/class/infiniband/}
	for port in $(ports_of "$1"); do
		for device in "/sys/class/net/$port"/device/infiniband/*; do path=${path:-${device##*/}}; done
	done
	echo "${path%%/*}"
}

# require_own_route FROM TO OTHER...: of two links in one subnet, Linux sends on the first alone.
require_own_route() {
	local route other own
	has_command ip || return 0
	own=$(interface_of "$1")
	[[ $own ]] || return 0 # require_address says so.
	route=$(ip -oneline route get "$2" from "$1" 2>/dev/null) || missing "there is no route from $1 to $2"
	[[ $route =~ \ dev\ ([^ ]+) && ${BASH_REMATCH[1]} != "$own" ]] || return 0
	route=${BASH_REMATCH[1]}
	for other in "${@:3}"; do
		[[ $(interface_of "$other") == "$route" ]] || continue
		missing "traffic from $1 to $2 leaves by $route, which is the link of $other." \
			"Give each link a subnet of its own, or route by source address"
		return 0
	done
}
