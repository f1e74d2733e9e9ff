# shellcheck shell=bash
# SPDK's initiator. It lives in the load generator, and so connects anew in each run.

spdk_initiator_requires() {
	require_spdk build/bin/spdk_nvme_identify
}

# spdk_initiator_connect NAME LARGEST_QUEUE TRANSPORT_ID: proves that the controller admits us,
# and notes the queue size that the load will get.
spdk_initiator_connect() {
	local answer
	answer=$("$SPDK_DIR/build/bin/spdk_nvme_identify" -r "$3" 2>&1) || true
	[[ $answer =~ Maximum\ Queue\ Entries:\ +([0-9]+) ]] ||
		fail "SPDK cannot reach $1: $(grep -m 1 -i -E 'error|fail|cannot' <<<"$answer" || true)"
	on_undo rm -f "$STATE/spdk-initiator.tsv"
	FACTS=$STATE/spdk-initiator.tsv fact controller "$1" queue_size $((BASH_REMATCH[1] < $2 ? BASH_REMATCH[1] : $2))
}

spdk_initiator_describe() {
	[[ ! -e $STATE/spdk-initiator.tsv ]] || cat "$STATE/spdk-initiator.tsv" >>"$FACTS"
}
