# shellcheck shell=bash
# Drive preparation that is not a fio job: purging, and a home for scratch files.

scratch_requires() {
	local folder=$1 needed_mib=$2 free_mib
	if [[ ! -d $folder || ! -w $folder ]]; then
		missing "the scratch folder $folder is not there, or not writable: set scratch.dir in the rig"
		return 0
	fi
	free_mib=$(($(stat --file-system --format='%a * %S' "$folder") >> 20))
	((free_mib > needed_mib)) || missing "$folder has $free_mib MiB free, and the scratch files need $needed_mib"
}

# scratch_make FOLDER COUNT
scratch_make() {
	local SCOPE=session folder=$1/nvmelab-scratch-$TOKEN number
	[[ $folder == /* ]] || fail "the scratch folder must be an absolute path"
	if [[ ! -d $folder ]]; then
		on_undo rm -rf "$folder" "$STATE/scratch"
		mkdir -m 700 "$folder"
		ln -s "$folder" "$STATE/scratch"
	fi
	for ((number = 0; number < $2; number++)); do : >>"$folder/$number"; done
}

purge_requires() {
	require_command nvme nvme-cli
	require_command blkdiscard util-linux
}

purge_devices() {
	local device pid pids=() status=0
	for device in "$@"; do need_free_device "$device"; done
	for device in "$@"; do
		purge_device "$device" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid" || status=1; done
	((status == 0)) || fail "a device could not be purged"
}

# A drive is formatted as it was before, with its user data erased. Where that is not offered,
# and on an array, whose format command may reach other namespaces, every block is discarded.
purge_device() {
	local identity protection metadata
	need_device "$1"
	if [[ $1 == drive:* ]]; then
		identity=$(nvme id-ns "$NODE" --output-format=json)
		read_json_number dps "$identity" && protection=$VALUE
		read_json_number flbas "$identity" && metadata=$((VALUE >> 4 & 1))
		if nvme format "$NODE" --force --ses=1 --pi=$((protection & 7)) --pil=$((protection >> 3 & 1)) \
			--ms="$metadata"; then
			wait_for 120 "$1 after its format" find_device "$1"
			return 0
		fi
	fi
	blkdiscard "$NODE"
}
