# shellcheck shell=bash
# Opt-in tuning. Each setting can be required, applied and shown; the undo stack takes it back.

governor_requires() {
	local offered=(/sys/devices/system/cpu/cpufreq/policy*/scaling_available_governors)
	require_root "setting the governor"
	((${#offered[@]})) && [[ " $(<"${offered[0]}") " == *" $1 "* ]] ||
		missing "the CPUs have no governor '$1'"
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
	local file governors=''
	for file in /sys/devices/system/cpu/cpufreq/policy*/scaling_governor; do
		read_value "$file"
		[[ ! $VALUE || ,$governors, == *,$VALUE,* ]] || governors+=${governors:+,}$VALUE
	done
	fact setting '' governor "$governors"
	if find_turbo; then
		read_value "$TURBO_FILE"
		if [[ $VALUE == "$TURBO_ON" ]]; then fact setting '' turbo on; else fact setting '' turbo off; fi
	fi
	read_value /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
	fact setting '' hugepages_mib "${VALUE:+$((VALUE * 2))}"
}
