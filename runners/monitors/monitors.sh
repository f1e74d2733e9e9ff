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
	# shellcheck disable=SC1091
	[[ ! -e $MONITORS/at-end ]] || source "$MONITORS/at-end"
	kernel_messages_since "$(<"$MONITORS/last-message")" >"$MONITORS/kernel.log"
	keep_monitor_file kernel.log
	rm -rf "$MONITORS"
}

# at_monitors_end COMMAND...: runs in the run's folder, once the monitors' processes have ended.
at_monitors_end() {
	printf '%q ' "$@" >>"$MONITORS/at-end"
	echo >>"$MONITORS/at-end"
}

keep_monitor_file() {
	[[ ! -s $MONITORS/$1 ]] || mv "$MONITORS/$1" .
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

has_written_or_ended() {
	[[ -s $1 ]] || have_ended "$2"
}
