# shellcheck shell=bash
# The controlling side: one kept connection to each host, and calls over it.
#
# A connection runs the host's guard, which holds its lock and undoes our changes when the
# connection ends, however it ends. A call carries all of its code, so nothing is installed.

begin_connections() {
	declare -gA DESTINATION=() AS_ROOT=() PREAMBLE=() GUARD=() HEARTBEAT=() ENTERED=()
	HOSTS=() SSH_CONFIG='' GUESTS='' GUESTS_PID=''
	# Not TMPDIR: the path of a control socket must be short, and free of ssh's % tokens.
	WORK=$(mktemp --directory /tmp/nvmelab.XXXXXXXXXX)
	TOKEN=${WORK##*.}
	mkfifo "$WORK/silence"
	exec {SILENCE}<>"$WORK/silence"
	{
		printf 'SPDK_RPC=%q\n' "$(<"$RUNNERS/targets/spdk_rpc.py")"
		cat "$RUNNERS"/common/{log,wait}.sh "$RUNNERS"/{host,targets,initiators,loads,monitors}/*.sh
	} >"$WORK/library"
	watch_planner "$PPID" </dev/null >/dev/null 2>&1 &
	WATCHER=$!
}

# Sleeps without starting a process, which would show in a measurement of this machine.
doze() {
	read -r -t "$1" -u "$SILENCE" || true
}

# If the planner is killed, the step ends at once. If the runner is, its folder still goes.
watch_planner() {
	until have_ended $$ || have_ended "$1"; do doze 0.5; done
	have_ended $$ || kill -TERM $$
	until have_ended $$; do doze 0.5; done
	doze 3
	rm -rf "$WORK"
}

add_host() {
	HOSTS+=("$1")
	DESTINATION[$1]=$2 AS_ROOT[$1]=$3 PREAMBLE[$1]=$4
}

# Sets SHELL_ON to the command that runs BOOTSTRAP in a tagged bash on HOST.
shell_on() {
	local host=$1 tag=$2 bootstrap=$3 master=$4
	SHELL_ON=(env "NVMELAB_TAG=$TOKEN.$tag" bash -c "$bootstrap")
	if [[ ${AS_ROOT[$host]} == true ]]; then
		# shellcheck disable=SC2016
		SHELL_ON=(bash -c '((EUID == 0)) || set -- sudo -n "$@"; exec "$@"' - "${SHELL_ON[@]}")
	fi
	[[ ${DESTINATION[$host]} ]] || return 0
	SHELL_ON=(
		ssh ${SSH_CONFIG:+-F "$SSH_CONFIG"} -T -S "$WORK/$host.socket" -o "ControlMaster=$master"
		-o ControlPersist=no -o BatchMode=yes -o ConnectTimeout=60 -o ServerAliveInterval=10
		-o ServerAliveCountMax=9 -- "${DESTINATION[$host]}" "${SHELL_ON[*]@Q}"
	)
}

heartbeat() {
	local beats=0
	cat "$WORK/library"
	printf 'host_guard %s\n\0' "$TOKEN"
	until have_ended $$; do
		((beats++ % 20)) || echo || break
		doze 0.5
	done
}

open_host() {
	local host=$1
	rm -f "$WORK/$host".{socket,input,guard}
	mkfifo "$WORK/$host.input"
	: >"$WORK/$host.guard"
	# shellcheck disable=SC2016
	shell_on "$host" guard 'IFS= read -r -d "" script; eval "$script"' yes
	"${SHELL_ON[@]}" <"$WORK/$host.input" >>"$WORK/$host.guard" 2>&1 &
	GUARD[$host]=$!
	heartbeat >"$WORK/$host.input" 2>/dev/null &
	HEARTBEAT[$host]=$!
}

guard_said() {
	[[ $'\n'$(<"$WORK/$1.guard") == *$'\n'"$2"* ]]
}

host_is_open() {
	[[ ${GUARD[$1]:-} ]] && ! have_ended "${GUARD[$1]}"
}

host_has_answered() {
	[[ $CUT_SHORT ]] || guard_said "$1" guarding || ! host_is_open "$1"
}

# Connects to each host that is not connected, or no longer. Failures are logged under FOLDER.
open_hosts() {
	local folder=$1 host opening=() status=0
	if [[ $GUESTS && ! $GUESTS_PID ]] && ! boot_guests; then
		log_failure "$folder" guests "$WORK/guests.log" "the guests did not boot: $(tr '\n' ' ' <"$WORK/guests.log")"
		return 1
	fi
	for host in "${HOSTS[@]}"; do
		host_is_open "$host" && continue
		[[ ! ${HEARTBEAT[$host]:-} ]] || have_ended "${HEARTBEAT[$host]}" || kill "${HEARTBEAT[$host]}"
		open_host "$host"
		opening+=("$host")
	done
	for host in "${opening[@]}"; do
		if holds_within 600 host_has_answered "$host" && guard_said "$host" guarding; then
			ENTERED[$host]=yes
			continue
		fi
		kill "${HEARTBEAT[$host]}" 2>/dev/null
		GUARD[$host]='' HEARTBEAT[$host]='' status=1
		log_failure "$folder" "$host" "$WORK/$host.guard" "cannot log in: $(tail -n 1 "$WORK/$host.guard")"
	done
	return "$status"
}

log_failure() {
	local folder=$1 host=$2 log=$3 message=$4
	mkdir -p "$folder/$host"
	{
		cat "$log"
		grep --quiet '^error: ' "$log" || problem "$message"
	} >>"$folder/$host/runner.log" 2>&1
}

# log_lost_connection HOST FOLDER. A guest's console shows why, and is deleted with the guests.
log_lost_connection() {
	local host=$1 folder=$2
	mkdir -p "$folder"
	{
		[[ ! $GUESTS ]] || tail --quiet --lines=100 "$WORK/guests/$host".{qemu,console}.log | tr -d '\r'
		problem "the connection was lost"
	} >>"$folder/runner.log" 2>&1
}

check_hosts() {
	local host status=0
	for host in "${HOSTS[@]}"; do
		host_is_open "$host" && continue
		log_lost_connection "$host" "$1/$host"
		status=1
	done
	return "$status"
}

boot_guests() {
	mkdir -p "$WORK/guests"
	printf '%s\n' "$GUESTS" >"$WORK/guests/guests.json"
	: >"$WORK/guests.log"
	bash "$RUNNERS/vm/guests" run "$WORK/guests" >>"$WORK/guests.log" 2>&1 \
		< <(until have_ended $$; do doze 0.5; done 2>/dev/null) &
	GUESTS_PID=$! SSH_CONFIG=$WORK/guests/ssh_config
	holds_within 900 guests_have_answered && grep --quiet --line-regexp ready "$WORK/guests.log"
}

guests_have_answered() {
	[[ $CUT_SHORT || $'\n'$(<"$WORK/guests.log") == *$'\nready'* ]] || have_ended "$GUESTS_PID"
}

# Runs SCRIPT on HOST, and unpacks the files that it leaves into FOLDER.
call_host() {
	local host=$1 tag=$2 deadline_s=$3 script=$4 folder=$5 archive=$WORK/$BASHPID.tar status sorter
	set +e
	mkdir -p "$folder"
	# shellcheck disable=SC2016
	shell_on "$host" "$tag" 'eval "$(cat)"' no
	read_clock
	exec 3> >(sort_messages "$folder" "$NOW")
	sorter=$!
	printf '%s\n' "$(<"$WORK/library")" "host_call $TOKEN" "${PREAMBLE[$host]}" "$script" |
		timeout --kill-after=10 "$deadline_s" "${SHELL_ON[@]}" >"$archive" 2>&3 3>&-
	status=${PIPESTATUS[1]}
	exec 3>&-
	# What hangs on a host outlives our wait for it, and keeps its end of the messages open.
	if [[ $tag == call && $status =~ ^(124|137)$ ]]; then
		abort_calls "$host"
	fi
	holds_within 30 have_ended "$sorter"
	case $status in
	124 | 137) problem "no answer within $deadline_s s" 2>>"$folder/runner.log" ;;
	255) log_lost_connection "$host" "$folder" ;;
	esac
	if [[ -s $archive ]] && ! tar --extract --file="$archive" --no-same-owner --no-same-permissions \
		--touch --directory="$folder" 2>"$archive.log"; then
		problem "its files could not be stored: $(head -n 1 "$archive.log")" 2>>"$folder/runner.log"
		status=1
	fi
	rm -f "$archive" "$archive.log"
	return "$status"
}

# sort_messages FOLDER ASKED_S. A host tells its clock as a call starts and ends. Ours on arrival
# gives the offset, and ours from before the call bounds the first reading from the other side.
sort_messages() {
	local line asked=$'\t'$2
	while IFS= read -r line || [[ $line ]]; do
		if [[ $line =~ ^clock\ [0-9]+\.[0-9]+$ ]]; then
			read_clock
			printf '%s\t%s%s\n' "${line#clock }" "$NOW" "$asked" >>"$1/clock.tsv"
			asked=''
		else
			printf '%s\n' "$line" >>"$1/runner.log"
		fi
	done
}

abort_calls() {
	local host pids=()
	for host in "$@"; do
		call_host "$host" abort 120 'stop_tagged call' "$WORK/abort-$host" &
		pids+=($!)
	done
	holds_within 150 have_ended "${pids[@]}" || true
}

# Initiators are listed first, so they disconnect while their target still answers.
close_hosts() {
	local host status=0
	for host in "${HOSTS[@]}"; do
		[[ ${ENTERED[$host]:-} && ! $GUESTS ]] || continue
		if host_is_open "$host"; then
			kill "${HEARTBEAT[$host]}"
			holds_within 600 have_ended "${GUARD[$host]}" || kill "${GUARD[$host]}"
		fi
		guard_said "$host" restored && continue
		sed -n "s/^error: /$host: /p" "$WORK/$host.guard" >&2
		echo "$host: may not be as it was. Run 'nvmelab clean' on the rig." >&2
		status=1
	done
	if [[ $GUESTS_PID ]]; then
		kill "$GUESTS_PID" "${GUARD[@]}" "${HEARTBEAT[@]}" 2>/dev/null
		holds_within 60 have_ended "$GUESTS_PID"
	fi
	kill "$WATCHER" 2>/dev/null
	rm -rf "$WORK"
	return "$status"
}
