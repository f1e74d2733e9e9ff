# shellcheck shell=bash
# The call stacks of every CPU, from Linux's perf. (SPDK's load generator of that name is in loads/.)

# Without these, perf would read the user's settings and ask servers for symbols.
PERF=(env PERF_CONFIG=/dev/null DEBUGINFOD_URLS= TZ=UTC perf)
# Without build ids it writes no cache into the home folder. The clock gives samples a time of day.
PERF_RECORD=(record --all-cpus -g --no-buildid --no-buildid-cache --no-bpf-event --clockid=CLOCK_MONOTONIC)
PROFILE_ROOM_MIB=128
PROFILE_MOST_SAMPLES=400000 # With their call stacks, so many fit in that room.

profile_requires() {
	require_command perf "$(perf_package)"
	require_command gzip gzip
	has_command perf || return 0
	local trial=$STATE/call.$$.perf said
	said=$({ "${PERF[@]}" "${PERF_RECORD[@]}" --event=cpu-clock --output="$trial" -- true &&
		"${PERF[@]}" script --input="$trial" --fields=tod --hide-call-graph >/dev/null; } 2>&1) ||
		missing "profile needs root and perf 5.9 or later, and perf says: $(perf_complaint <<<"$said")"
	rm -f "$trial"
	(($(free_mib_in "$STATE") >= PROFILE_ROOM_MIB)) ||
		missing "${STATE%/*} needs $PROFILE_ROOM_MIB MiB free for the samples of a profile"
}

perf_package() {
	case $(cat /etc/os-release 2>/dev/null) in
	*ID=ubuntu* | *ID_LIKE=ubuntu* | *ID_LIKE=\"ubuntu*) echo "linux-tools-$(uname -r)" ;;
	*ID=debian* | *ID_LIKE=debian*) echo linux-perf ;;
	*) echo perf ;;
	esac
}

perf_complaint() {
	grep -m 1 -v -E '^(\[ perf|Error:$|$)' || true
}

# profile_period_ns RUNTIME_S: about 2,000 samples a second from the whole host, at an odd rate that
# no timer keeps step with. A long run is sampled less often.
profile_period_ns() {
	local runtime_s=$1 cpus hertz period_ns
	cpus=$(getconf _NPROCESSORS_ONLN)
	hertz=$((2000 / cpus))
	hertz=$(((hertz < 18 ? 18 : hertz > 250 ? 250 : hertz) | 1))
	period_ns=$((10 ** 9 / hertz))
	while ((cpus * runtime_s * 10 ** 9 / period_ns > PROFILE_MOST_SAMPLES)); do
		period_ns=$((period_ns * 2))
	done
	echo "$period_ns"
}

# profile_start DELAY_S RUNTIME_S: the delay leaves out the load's ramp.
profile_start() {
	local period_ns event delay=()
	(($1 == 0)) || delay=("--delay=$(($1 * 1000))")
	period_ns=$(profile_period_ns "$2")
	at_monitors_end profile_convert
	for event in cycles cpu-clock; do
		# A fixed period, in cycles or nanoseconds, gives every sample the same weight. perf starts
		# its command once it is ready, and samples for as long as that runs.
		# shellcheck disable=SC2016
		start_tagged "$MONITORS/perf.log" "${PERF[@]}" "${PERF_RECORD[@]}" --event="$event" \
			--count="$period_ns" "${delay[@]}" --output="$MONITORS/perf.data" \
			-- sh -c 'echo ready >"$0"; exec sleep infinity' "$MONITORS/perf.ready"
		wait_for 120 "perf to start" has_written_or_ended "$MONITORS/perf.ready" $!
		[[ ! -s $MONITORS/perf.ready ]] || return 0
	done
	fail "perf ended at once: $(perf_complaint <"$MONITORS/perf.log")"
}

# Only this host can name the addresses. The controlling machine knows the window, and folds them.
profile_convert() {
	[[ -s $MONITORS/perf.ready ]] || return 0
	"${PERF[@]}" script --input="$MONITORS/perf.data" --fields=comm,tod,event,ip,sym,dso --no-inline \
		2>"$MONITORS/perf.log" | gzip --fast >samples.txt.gz ||
		missing "perf cannot read its samples: $(perf_complaint <"$MONITORS/perf.log")"
}
