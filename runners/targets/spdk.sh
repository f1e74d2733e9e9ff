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
	write_spdk_config "$stem.json" "$2"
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

# spdk_target_settings CALLS: how the reactors run, and what the plan's calls have set.
spdk_target_settings() {
	local name value
	while read -r name value; do
		option_found "$name" "$value"
	done < <(spdk_rpc --settings "$STATE/target-0.socket" "$1" 2>/dev/null || true)
}

# spdk_target_close_port PROCESS LISTENER
spdk_target_close_port() {
	on_undo spdk_target_mend "$1" nvmf_subsystem_add_listener "$2"
	fault_await
	spdk_rpc "$STATE/target-$1.socket" nvmf_subsystem_remove_listener "$2" >/dev/null
}

# spdk_target_ana PROCESS LISTENER
spdk_target_ana() {
	local method=nvmf_subsystem_listener_set_ana_state
	on_undo spdk_target_mend "$1" "$method" "${2%\}}, \"ana_state\": \"optimized\"}"
	fault_await
	spdk_rpc "$STATE/target-$1.socket" "$method" "${2%\}}, \"ana_state\": \"inaccessible\"}" >/dev/null
}

# A target that has ended, or that never made the change, has nothing to mend.
spdk_target_mend() {
	spdk_rpc "$STATE/target-$1.socket" "${@:2}" &>/dev/null || true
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
