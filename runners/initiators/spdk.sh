# shellcheck shell=bash
# SPDK's initiator. It lives in the load generator, and so connects anew in each run.

spdk_initiator_requires() {
	require_spdk "$(perf_path)"
}

# spdk_initiator_connect NAME LARGEST_QUEUE TRANSPORT_ID: proves with a few reads that the controller
# admits us, and notes the queue size that the load will get. perf names a size of up to 1025 when
# asked for this depth. spdk_nvme_identify would not do: in 26.05 it ignores the host's NQN.
spdk_initiator_connect() {
	local answer size=$2
	# SPDK gives an address two seconds to resolve, which a link's first use can outlast.
	for _ in 1 2 3; do
		answer=$("$SPDK_DIR/$(perf_path)" --transport="$3" --io-pattern=randread --io-size=4096 \
			--io-depth=513 --number-ios=513 --time=1 2>&1) || true
		[[ $answer != *"Launching workers"* ]] || break
	done
	[[ $answer == *"Launching workers"* ]] ||
		fail "SPDK cannot reach $1: $(grep -m 1 -i -E 'error|fail|cannot' <<<"$answer" || true)"
	if [[ $answer =~ IO\ queue\ size\ ([0-9]+) ]]; then
		size=$((BASH_REMATCH[1] < size ? BASH_REMATCH[1] : size))
	fi
	on_undo rm -f "$STATE/spdk-initiator.tsv"
	((size > 1025)) || FACTS=$STATE/spdk-initiator.tsv fact controller "$1" queue_size "$size"
}

spdk_initiator_describe() {
	[[ ! -e $STATE/spdk-initiator.tsv ]] || cat "$STATE/spdk-initiator.tsv" >>"$FACTS"
}
