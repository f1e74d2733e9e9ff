# shellcheck shell=bash
# Waiting is polling, with a deadline.

# holds_within SECONDS COMMAND...
holds_within() {
	local deadline=$((SECONDS + $1)) polls=0
	until "${@:2}"; do
		((SECONDS <= deadline)) || return 1
		if ((polls++ < 10)); then sleep 0.02; else sleep 0.2; fi
	done
}

# wait_for SECONDS WHAT COMMAND...
wait_for() {
	holds_within "$1" "${@:3}" || fail "waited $1 s in vain for $2"
}

# A zombie has let go of all that it held, and may never be reaped.
have_ended() {
	local pid stat
	for pid in "$@"; do
		{ read -r stat <"/proc/$pid/stat"; } 2>/dev/null || continue
		[[ ${stat##*) } == Z* ]] || return 1
	done
}
