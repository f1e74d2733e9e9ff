# shellcheck shell=bash
# Opt-in tuning. Each setting can be required, applied and shown; the undo stack takes it back.

# where_offered COMMAND...: applies a setting only on a host that has it.
where_offered() {
	case $1 in
	governor_set) governor_offered "$2" ;;
	turbo_set) find_turbo ;;
	place_interrupts) interrupts_offered "${@:2}" ;;
	esac && ((EUID == 0)) || return 0
	OPTIONAL=yes "$@"
}

governor_offered() {
	local offered=(/sys/devices/system/cpu/cpufreq/policy*/scaling_available_governors)
	((${#offered[@]})) && [[ " $(<"${offered[0]}") " == *" $1 "* ]]
}

governor_requires() {
	require_root "setting the governor"
	governor_offered "$1" || missing "the CPUs have no governor '$1'"
}

governor_set() {
	local file
	for file in /sys/devices/system/cpu/cpufreq/policy*/scaling_governor; do
		read_value "$file" # An offline CPU's policy cannot be read.
		[[ ! $VALUE ]] || set_value "$file" "$1"
	done
}

# Sets TURBO_FILE, and TURBO_ON to the value that means on.
find_turbo() {
	TURBO_FILE=/sys/devices/system/cpu/intel_pstate/no_turbo TURBO_ON=0
	[[ -e $TURBO_FILE ]] || TURBO_FILE=/sys/devices/system/cpu/cpufreq/boost TURBO_ON=1
	[[ -e $TURBO_FILE ]]
}

turbo_requires() {
	require_root "setting turbo"
	find_turbo || missing "the CPUs have no turbo switch"
}

turbo_set() {
	find_turbo
	if [[ $1 == on ]]; then set_value "$TURBO_FILE" "$TURBO_ON"; else set_value "$TURBO_FILE" $((!TURBO_ON)); fi
}

# queue_set NODE SCHEDULER MERGES, where an empty setting is left alone.
queue_set() {
	local path
	find_paths "$1"
	for path in "${PATHS[@]}"; do
		[[ ! $2 ]] || set_value "$path/queue/scheduler" "$2"
		case $3 in
		on) set_value "$path/queue/nomerges" 0 ;;
		off) set_value "$path/queue/nomerges" 2 ;;
		esac
	done
}

settings_describe() {
	local file node governors='' turbo=''
	for file in /sys/devices/system/cpu/cpufreq/policy*/scaling_governor; do
		read_value "$file"
		[[ ! $VALUE || ,$governors, == *,$VALUE,* ]] || governors+=${governors:+,}$VALUE
	done
	fact setting '' governor "$governors"
	option_found governor "${governors:-not offered}"
	if find_turbo; then
		read_value "$TURBO_FILE"
		if [[ $VALUE == "$TURBO_ON" ]]; then turbo=on; else turbo=off; fi
	fi
	fact setting '' turbo "$turbo"
	option_found turbo "${turbo:-not offered}"
	read_value /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
	fact setting '' hugepages_mib "${VALUE:+$((VALUE * 2))}"
	for node in /sys/devices/system/node/node[0-9]*; do
		read_value "$node/hugepages/hugepages-2048kB/nr_hugepages"
		fact numa "${node##*node}" hugepages_mib "${VALUE:+$((VALUE * 2))}"
	done
}

# SPDK's dynamic scheduler takes over the governors, and leaves them so if it is killed.
governors_keep() {
	local file
	for file in /sys/devices/system/cpu/cpufreq/policy*/scaling_governor; do
		read_value "$file"
		[[ ! $VALUE ]] || on_undo restore_value "$file" "$VALUE"
	done
}

# mtu_requires MTU ADDRESS
mtu_requires() {
	mtu_can_be_set "$@" || missing "$WHY_NOT"
}

mtu_can_be_set() {
	local interface
	interface=$(interface_of "$2")
	read_value "/sys/class/net/$interface/mtu"
	((${VALUE:-0} <= $1)) || carries_no_container "$interface" ||
		refuse "mtu: that of $interface ($2) cannot be lowered, as $WHY_NOT"
}

# Linux lowers the MTU of all that lies on an interface along with it, and never raises it again.
# The undo stack runs backwards, so the ports get theirs back first.
mtus_keep() {
	local port each
	for each in $(for port in $(ports_of "$1"); do interfaces_over "$port"; done | tac); do
		on_undo restore_value "/sys/class/net/$each/mtu" "$(<"/sys/class/net/$each/mtu")"
	done
}

# mtu_set MTU ADDRESS...
mtu_set() {
	local address interface
	for address in "${@:2}"; do
		interface=$(interface_of "$address")
		mtu_can_be_set "$1" "$address" || fail "$WHY_NOT"
		mtus_keep "$interface"
		interface_mtu_set "$interface" "$1"
		wait_for 60 "$interface to come back with its new MTU" grep --quiet 1 "/sys/class/net/$interface/carrier"
	done
}

# A VLAN's cannot exceed its parent's, while a bond passes its own down.
interface_mtu_set() {
	local folder=/sys/class/net/$1 lower
	if grep --quiet --line-regexp DEVTYPE=vlan "$folder/uevent"; then
		for lower in "$folder"/lower_*; do
			(($(<"$lower/mtu") >= $2)) || interface_mtu_set "${lower##*/lower_}" "$2"
		done
	fi
	set_value "$folder/mtu" "$2"
}

mtu_describe() {
	local address
	for address in "$@"; do option_from mtu "/sys/class/net/$(interface_of "$address")/mtu"; done
}

sysctl_requires() {
	[[ -w /proc/sys/${1//.//} ]] || missing "the kernel has no sysctl $1 that can be set"
}

sysctl_set() {
	set_value "/proc/sys/${1//.//}" "$2"
}

sysctl_describe() {
	read_setting "/proc/sys/${1//.//}"
	option_found "sysctl_${1//./_}" "$VALUE"
}
