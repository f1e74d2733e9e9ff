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
