# shellcheck shell=bash
# Monitors outlive the call that starts them, so their files wait in a folder of their own.

monitors_begin() {
	undo_through run
	scope run
	MONITORS=$STATE/monitors
	rm -rf "$MONITORS"
	mkdir "$MONITORS"
	last_kernel_message >"$MONITORS/last-message"
}

monitors_end() {
	MONITORS=$STATE/monitors
	undo_through run
	[[ -d $MONITORS ]] || return 0
	sar_convert
	kernel_messages_since "$(<"$MONITORS/last-message")" >"$MONITORS/kernel.log"
	local file
	for file in "$MONITORS"/{kernel.log,power.tsv,reactors.jsonl}; do
		[[ ! -s $file ]] || mv "$file" .
	done
	rm -rf "$MONITORS"
}

last_kernel_message() {
	dmesg --raw 2>/dev/null | tail -n 1 || true
}

# All of them, if so many came that the one given has left the buffer.
kernel_messages_since() {
	local last=$1 messages
	messages=$(dmesg --raw 2>/dev/null) || return 0
	[[ $last && $messages == *"$last" ]] && return 0
	if [[ $last ]] && grep --quiet --line-regexp --fixed-strings -- "$last" <<<"$messages"; then
		grep --line-regexp --fixed-strings --max-count=1 --after-context=100000 -- "$last" <<<"$messages" | tail -n +2
	else
		echo "$messages"
	fi
}

# reactors_start PERIOD_S PROCESSES
reactors_start() {
	local process sockets=()
	for ((process = 0; process < $2; process++)); do sockets+=("$STATE/target-$process.socket"); done
	# shellcheck disable=SC2016
	start_tagged "$MONITORS/reactors.jsonl" sh -c 'exec "$@" 2>/dev/null' - \
		python3 -I -S -c "$SPDK_RPC" --reactors "$1" "${sockets[@]}"
	wait_for 60 "the SPDK target to report its reactors" has_written_or_ended "$MONITORS/reactors.jsonl" $!
}

has_written_or_ended() {
	[[ -s $1 ]] || have_ended "$2"
}
