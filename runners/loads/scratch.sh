# shellcheck shell=bash
# A home for the files that stand in for drives.

scratch_requires() {
	local folder=$1 needed_mib=$2 free_mib
	if [[ ! -d $folder || ! -w $folder ]]; then
		missing "the scratch folder $folder is not there, or not writable: set scratch.dir in the rig"
		return 0
	fi
	free_mib=$(free_mib_in "$folder")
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
