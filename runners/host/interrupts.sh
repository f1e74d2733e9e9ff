# shellcheck shell=bash
# Places the NICs' interrupts, and counts those that went elsewhere all the same.

interrupts_offered() {
	local address
	for address in "${@:2}"; do
		[[ $(interrupts_of "$address") ]] || return 1
	done
}

# Prints a line for each interrupt of an address's ports: its place on its port, its number and
# the port's PCI folder.
interrupts_of() {
	local port device irq place
	for port in $(ports_of "$(interface_of "$1")"); do
		device=$(pci_folder_of "$port") place=0
		[[ $device ]] || continue
		for irq in $(printf '%s\n' "$device"/msi_irqs/* | sed 's|.*/||' | sort --numeric-sort); do
			[[ ! -e /proc/irq/$irq/smp_affinity_list ]] || echo "$((place++)) $irq $device"
		done
	done
}

# place_interrupts CPUS ADDRESS...: deals the interrupts out over the CPUs, given between commas,
# or over each NIC's own NUMA node for "local".
#
# A CPU has room for about 200, and the kernel lets nobody move those that it manages. One that
# cannot be placed stays where it is. Connections use each port's first ones, so those go first.
place_interrupts() {
	local address irq device state
	local -A next=()
	for address in "${@:2}"; do
		interrupts_offered "$1" "$address" || fail "$address is on no PCI NIC with interrupts that can be placed"
	done
	pause_irqbalance
	on_undo rm -f "$STATE/interrupts"
	while read -r _ irq device; do
		read_value "$device/local_cpulist"
		[[ $VALUE ]] || read_value /sys/devices/system/cpu/online
		[[ $1 == local ]] || VALUE=$1
		state=placed
		place_interrupt "$irq" "$VALUE" || state=left
		echo "$state $irq" >>"$STATE/interrupts"
	done < <(for address in "${@:2}"; do interrupts_of "$address"; done | sort -k1,1n -k2,2n --unique)
	[[ ${OPTIONAL:-} ]] || has_placed_interrupts || fail "no interrupt of ${*:2} can be moved"
}

has_placed_interrupts() {
	grep --quiet --no-messages ^placed "$STATE/interrupts"
}

# place_interrupt IRQ CPUS: on the next of them in turn, or else on any of them that has room.
place_interrupt() {
	local file=/proc/irq/$1/smp_affinity_list turn=${next[$2]:-0} cpus
	next[$2]=$((turn + 1))
	expand_cpus "$2"
	try_value "$file" "${cpus[turn % ${#cpus[@]}]}" || echo "$2" 2>/dev/null >"$file"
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

interrupts_describe() {
	local placement=unchanged
	! has_placed_interrupts || placement=numa-local
	option_found irq_placement "$placement"
}

interrupt_counters() {
	local state irq placed=0 left=0
	[[ -e $STATE/interrupts ]] || return 0
	while read -r state irq; do
		read_value "/sys/kernel/irq/$irq/per_cpu_count"
		VALUE=${VALUE:-0}
		if [[ $state == placed ]]; then placed=$((placed + ${VALUE//,/+})); else left=$((left + ${VALUE//,/+})); fi
	done <"$STATE/interrupts"
	fact interrupts '' placed "$placed"
	fact interrupts '' left "$left"
}
