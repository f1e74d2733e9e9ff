# shellcheck shell=bash
# SPDK's initiator. It lives in the load generator, and so connects anew in each run.

spdk_initiator_requires() {
	require_spdk "$(perf_path)"
}

# spdk_initiator_connect NAME LARGEST_QUEUE TRANSPORT_ID [OPTION]: a few reads prove that the controller
# admits us, and notes the queue size that the load will get. perf names a size of up to 1025 when
# asked for this depth. spdk_nvme_identify would not do: in 26.05 it ignores the host's NQN.
spdk_initiator_connect() {
	local answer size=$2
	# SPDK gives an address two seconds to resolve, which a link's first use can outlast.
	for _ in 1 2 3; do
		answer=$(spdk_probe "${@:3}")
		[[ $answer != *"Launching workers"* ]] || break
	done
	[[ $answer == *"Launching workers"* ]] ||
		fail "SPDK cannot reach $1: $(spdk_complaint <<<"$answer")"
	if [[ $answer =~ IO\ queue\ size\ ([0-9]+) ]]; then
		size=$((BASH_REMATCH[1] < size ? BASH_REMATCH[1] : size))
	fi
	on_undo rm -f "$STATE/spdk-initiator.tsv"
	((size > 1025)) || FACTS=$STATE/spdk-initiator.tsv fact controller "$1" queue_size "$size"
}

spdk_complaint() {
	grep -m 1 -i -E 'error|fail|cannot' || true
}

spdk_probe() {
	"$SPDK_DIR/$(perf_path)" --transport="$1" "${@:2}" --io-pattern=randread --io-size=4096 \
		--io-depth=513 --number-ios=513 --time=1 2>&1 || true
}

# SPDK uses a key only if the target asks for it, so the target must refuse us without one.
spdk_initiator_with_key() {
	local answer
	# Before 25.09 perf takes no key, and only the load shows that ours is the right one.
	! grep --quiet dhchap-key "$SPDK_DIR/$(perf_path)" || spdk_initiator_connect "$@" --dhchap-key="$STATE/key"
	answer=$(spdk_probe "$3")
	[[ $answer != *"Launching workers"* ]] ||
		fail "the connection to $1 is not authenticated: the target did not ask for the secret"
	[[ $answer == *DH-HMAC-CHAP* ]] || fail "SPDK cannot reach $1: $(spdk_complaint <<<"$answer")"
	on_undo rm -f "$STATE/authenticated"
	touch "$STATE/authenticated"
}

spdk_initiator_features() {
	if [[ -e $STATE/authenticated ]]; then option_found auth dhchap; else option_found auth none; fi
	digest_describe
	spdk_paths_describe
}

spdk_initiator_describe() {
	[[ ! -e $STATE/spdk-initiator.tsv ]] || cat "$STATE/spdk-initiator.tsv" >>"$FACTS"
}
