# shellcheck shell=bash
# Power, where RAPL or IPMI offers it.

power_start() {
	local zone name zones=() ipmi=''
	for zone in /sys/class/powercap/intel-rapl:*; do
		read_value "$zone/name"
		name=$VALUE
		read_value "$zone/energy_uj"
		# The other zones are parts of a package, or hold the packages themselves.
		[[ ! $VALUE || ($name != package-* && $name != dram) ]] || zones+=("$zone")
	done
	[[ ! -w /dev/ipmi0 ]] || ! has_command ipmitool || ipmi=yes
	[[ ${zones[*]}$ipmi ]] || return 0
	at_monitors_end keep_monitor_file power.tsv
	start_tagged "$MONITORS/power.tsv" bash -c \
		"$(declare -f read_clock power_sample rapl_sample ipmi_sample); power_sample \"\$@\" 2>/dev/null" \
		- "$1" "$ipmi" "${zones[@]}"
}

# power_sample PERIOD_S IPMI ZONE...
power_sample() {
	[[ ! $2 ]] || ipmi_sample &
	(($# == 2)) || rapl_sample "$1" "${@:3}"
	wait
}

# rapl_sample PERIOD_S ZONE...
rapl_sample() {
	local zone
	while :; do
		for zone in "${@:2}"; do
			read_clock
			printf '%s\t%s\tenergy_uj\t%s\t%s\n' "$NOW" "$(<"$zone/name")@${zone#*:}" \
				"$(<"$zone/energy_uj")" "$(<"$zone/max_energy_range_uj")"
		done
		sleep "$1"
	done
}

# A kernel thread may poll for as long as a request lasts, which counts in the busy cores. So each
# request is followed by a pause of 100 times its length, and of at least 5 s.
ipmi_sample() {
	local asked answer pause_s
	while :; do
		read_clock
		asked=$NOW
		answer=$(ipmitool dcmi power reading) || answer=''
		read_clock
		[[ ! $answer =~ Instantaneous\ power\ reading:\ +([0-9]+) ]] ||
			printf '%s\tipmi\twatts\t%s\t0\n' "$NOW" "${BASH_REMATCH[1]}"
		pause_s=$(awk "BEGIN { print int(100 * ($NOW - $asked)) + 1 }")
		sleep $((pause_s > 5 ? pause_s : 5))
	done
}
