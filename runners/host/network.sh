# shellcheck shell=bash
# From a link's address to its NIC.

interface_of() {
	local interface
	read -r _ interface _ < <(ip -oneline address show to "$1" 2>/dev/null) || true
	echo "${interface:-}"
}

# The PCI device of an interface. A virtio NIC sits one level below its own.
pci_folder_of() {
	local device=/sys/class/net/$1/device
	[[ -e $device/local_cpulist ]] || device+=/..
	[[ ! -e $device/local_cpulist ]] || echo "$device"
}

# InfiniBand shares its PCI device with the interface; RoCE, soft or not, names it in a GID.
rdma_device_of() {
	local path
	for path in "/sys/class/net/$1"/device/infiniband/*; do
		echo "${path##*/}"
		return 0
	done
	path=$(grep -lsxF "$1" /sys/class/infiniband/*/ports/*/gid_attrs/ndevs/{?,??} /dev/null || true)
	path=${path#/sys/class/infiniband/}
	echo "${path%%/*}"
}

# place_interrupts CPUS ADDRESS...: deals each NIC's interrupts out over the CPUs, given between
# commas, or over the NIC's own NUMA node for "local".
place_interrupts() {
	local address device irq cpus next=0 placed
	pause_irqbalance
	for address in "${@:2}"; do
		device=$(pci_folder_of "$(interface_of "$address")") placed=0
		[[ $device ]] || fail "$address is on no PCI NIC, so its interrupts cannot be placed"
		if [[ $1 == local ]]; then expand_cpus "$(<"$device/local_cpulist")"; else expand_cpus "$1"; fi
		for irq in "$device"/msi_irqs/*; do
			[[ -e /proc/irq/${irq##*/}/smp_affinity_list ]] || continue
			set_value "/proc/irq/${irq##*/}/smp_affinity_list" "${cpus[next++ % ${#cpus[@]}]}"
			placed=1
		done
		((placed)) || fail "the NIC of $address has no interrupts that can be placed"
	done
}

# Sets the caller's array `cpus` from a list such as 0-3,8.
expand_cpus() {
	local range cpu
	cpus=()
	for range in ${1//,/ }; do
		for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do cpus+=("$cpu"); done
	done
}

# It would move the interrupts back within seconds.
pause_irqbalance() {
	[[ -d /run/systemd/system ]] && systemctl is-active --quiet irqbalance || return 0
	on_undo systemctl start irqbalance
	systemctl stop irqbalance
}
