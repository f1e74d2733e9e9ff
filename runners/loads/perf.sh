# shellcheck shell=bash
# spdk_nvme_perf, on SPDK's driver or on kernel devices.

# In older releases it is an example.
perf_path() {
	if [[ -e $SPDK_DIR/build/examples/perf && ! -e $SPDK_DIR/build/bin/spdk_nvme_perf ]]; then echo build/examples/perf; else echo build/bin/spdk_nvme_perf; fi
}

perf_connections_requires() {
	grep --quiet --no-messages use-every-core "$SPDK_DIR/$(perf_path)" ||
		missing "connections under perf need SPDK 23.05 or later"
}

perf_requires() {
	require_spdk "$(perf_path)"
	require_command stdbuf coreutils
	[[ $1 != io_uring || $(spdk_setting URING) != n ]] || missing "perf needs an SPDK built with io_uring for that engine"
}

# perf prints no clock time, so the moment of its launch is noted as the line arrives.
stamp_launch() {
	local line
	while IFS= read -r line; do
		printf '%s\n' "$line"
		if [[ $line == *"Launching workers"* ]]; then
			load_stamp launched_s
			cat
		fi
	done
}

perf_logged() {
	stdbuf --output=L "$SPDK_DIR/$(perf_path)" "$@" 2>load.log | stamp_launch >perf.txt
}

# perf_run OPTION... -- VARIABLE...: the variables hold kernel devices.
perf_run() {
	local arguments=()
	while [[ $1 != -- ]]; do
		arguments+=("${1/<STATE>/$STATE}")
		shift
	done
	while shift && (($#)); do arguments+=("${!1}"); done
	load_run spdk_nvme_perf perf_logged "${arguments[@]}"
}
