# shellcheck shell=bash
# The digests of NVMe/TCP. An initiator asks for them as it connects, and the target answers.

# Each is at the index that is its value on the wire.
DIGESTS=(none header data both)

# digest_probe ADDRESS PORT DIGEST: notes which of these digests the target grants. SPDK's initiator
# goes on in silence without one that is declined, and shows nowhere what it was given.
digest_probe() {
	local bits=0 answer
	until [[ ${DIGESTS[bits]} == "$3" ]]; do bits=$((bits + 1)); done
	read -r -a answer < <(timeout 60 bash -c "$(declare -f digest_exchange); digest_exchange \"\$@\"" - \
		"$1" "$2" "$bits" 2>/dev/null) || true
	# A target that wants TLS gives no answer, and then the setting is unverified.
	[[ ${#answer[@]} == 128 && ${answer[0]} == 1 ]] || return 0
	on_undo rm -f "$STATE/digests"
	echo "${DIGESTS[answer[11] & 3]}" >>"$STATE/digests"
}

# digest_exchange ADDRESS PORT BITS: sends an ICReq, and prints the bytes of the ICResp.
digest_exchange() {
	local zeros
	printf -v zeros '\\x00%.0s' {1..116}
	exec 4<>"/dev/tcp/$1/$2" || return
	printf '\x00\x00\x80\x00\x80\x00\x00\x00\x00\x00\x00%b' "\\x0$3$zeros" >&4
	od --address-radix=n --format=u1 --output-duplicates --read-bytes=128 --width=128 <&4
}

digest_describe() {
	local granted
	[[ -e $STATE/digests ]] || return 0
	while read -r granted; do option_found digest "$granted"; done <"$STATE/digests"
}
