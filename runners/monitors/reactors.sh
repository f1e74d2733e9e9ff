# shellcheck shell=bash
# The busy and idle ticks of SPDK's reactors.

# reactors_start PERIOD_S PROCESSES
reactors_start() {
	local process sockets=()
	for ((process = 0; process < $2; process++)); do sockets+=("$STATE/target-$process.socket"); done
	at_monitors_end keep_monitor_file reactors.jsonl
	# shellcheck disable=SC2016
	start_tagged "$MONITORS/reactors.jsonl" sh -c 'exec "$@" 2>/dev/null' - \
		python3 -I -S -c "$SPDK_RPC" --reactors "$1" "${sockets[@]}"
	wait_for 60 "the SPDK target to report its reactors" has_written_or_ended "$MONITORS/reactors.jsonl" $!
}
