# shellcheck shell=bash
# SPDK's target, nvmf_tgt: one process or several, each with its own configuration and socket.

spdk_target_requires() {
	require_spdk build/bin/nvmf_tgt
	require_command python3 "Python, as SPDK does"
}

# spdk_target_up PROCESS CONFIGURATION OPTION...
spdk_target_up() {
	local stem=$STATE/target-$1
	on_undo rm -f "$stem".{json,log,socket,socket.lock}
	printf %s "$2" >"$stem.json"
	start_tagged "$stem.log" "$SPDK_DIR/build/bin/nvmf_tgt" --json "$stem.json" \
		--rpc-socket "$stem.socket" --num-trace-entries 0 "${@:3}"
	if ! holds_within 240 spdk_target_has_answered "$stem" $! || have_ended $!; then
		spdk_target_describe
		fail "nvmf_tgt did not start: $(grep -m 1 -i -E 'error|invalid|cannot' "$stem.log" || true)"
	fi
}

spdk_target_has_answered() {
	have_ended "$2" || { [[ -S $1.socket ]] && spdk_rpc "$1.socket" framework_wait_init &>/dev/null; }
}

spdk_rpc() {
	python3 -I -S -c "$SPDK_RPC" "$@"
}

spdk_target_describe() {
	local files=("$STATE"/target-*.{json,log})
	((${#files[@]} == 0)) || cp "${files[@]}" .
}

# The transport's options, some of which SPDK changes without failing.
spdk_target_options() {
	local transports name
	transports=$(spdk_rpc "$STATE/target-0.socket" nvmf_get_transports 2>/dev/null) || return 0
	for name in "${!ASKED[@]}"; do
		[[ $name == transport_* && $transports =~ \"${name#transport_}\":\ \"?([^\",}]+) ]] || continue
		option_found "$name" "${BASH_REMATCH[1]}"
	done
}

# reactor_counters PROCESS: the I/Os that each reactor has completed.
reactor_counters() {
	local stats reactor=0
	stats=$(spdk_rpc "$STATE/target-$1.socket" nvmf_get_stats 2>/dev/null) || return 0
	while [[ $stats =~ \"completed_nvme_io\":\ ([0-9]+)(.*) ]]; do
		stats=${BASH_REMATCH[2]}
		fact reactor "$1.$((reactor++))" completed_ios "${BASH_REMATCH[1]}"
	done
}
