# shellcheck shell=bash
# fio, on kernel devices and files or through one of SPDK's plugins.

fio_requires() {
	local engines
	require_command fio fio
	has_command fio || return 0
	engines=$(fio --enghelp 2>/dev/null) || true
	[[ $engines == *[[:space:]]"$1"* ]] || fio --enghelp="$1" &>/dev/null || missing "fio has no engine $1"
}

# A plugin loads only into the fio that it was built against.
plugin_fio() {
	local built
	built=$(spdk_setting FIO_SOURCE_DIR)/fio
	if [[ $SPDK_FIO ]]; then echo "$SPDK_FIO"; elif [[ -x $built ]]; then echo "$built"; else echo fio; fi
}

# fio_plugin_requires PLUGIN ENGINE
fio_plugin_requires() {
	require_spdk "build/fio/$1"
	[[ -e $SPDK_DIR/build/fio/$1 ]] || return 0
	local said
	said=$(PLUGIN=$1 fio_with_plugin --name=probe --ioengine="$2" --thread --size=1m --parse-only 2>&1) ||
		missing "$(plugin_fio) cannot load $1 (${said%%$'\n'*}): set spdk_fio to the fio that SPDK was built with"
}

fio_with_plugin() {
	local program
	program=$(plugin_fio)
	LD_PRELOAD=$SPDK_DIR/build/fio/$PLUGIN "$program" "$@"
}

fio_logged() {
	if [[ $PLUGIN ]]; then fio_with_plugin "$@"; else fio "$@"; fi >load.log 2>&1
}

# fio_run PLUGIN OPTION...: runs job.fio.
fio_run() {
	local PLUGIN=$1
	load_run fio fio_logged "${@:2}" --output-format=json+ --output=fio.json --eta=never job.fio
	[[ ! ${VERIFYING:-} ]] || fio_confirm_verifying
	[[ ! ${DEPTH_ASKED:-} ]] || fio_confirm_depth
}

# fio_reaches_depth DEPTH: under latency_target fio chooses a depth, which must be the table's.
fio_reaches_depth() {
	DEPTH_ASKED=$1
}

fio_confirm_depth() {
	read_json_number latency_depth "$(grep latency_depth fio.json)"
	((${VALUE:-0} >= DEPTH_ASKED)) ||
		fail "fio_options.latency_target held a job at depth $VALUE, not $DEPTH_ASKED: sweep queue_depth instead"
}

# fio_verifies_after DIRECTION COUNT: so many I/Os show that written blocks were read back.
fio_verifies_after() {
	VERIFYING=$1 VERIFYING_IOS=$2
}

fio_confirm_verifying() {
	read_json_number total_ios "$(sed -n "/\"$VERIFYING\" : {/,/total_ios/p" fio.json)"
	((${VALUE:-0} >= VERIFYING_IOS)) ||
		fail "fio_options.verify read no block back: set fio_options.verify_backlog, or lower it"
}
