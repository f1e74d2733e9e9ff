# shellcheck shell=bash
# Messages, and the clock. The planner shows users the lines that start with "error:".

problem() {
	local message=$* secret
	for secret in "${SECRETS[@]}"; do message=${message//"$secret"/(hidden)}; done
	printf 'error: %s\n' "$message" >&2
}

fail() {
	problem "$@"
	exit 1
}

# How a guard fails: the caller finds its reason in WHY_NOT.
refuse() {
	WHY_NOT=$*
	return 1
}

# Sets NOW to epoch seconds. Bash 5 can tell without starting a process.
read_clock() {
	NOW=${EPOCHREALTIME:-$(date +%s.%N)}
}
