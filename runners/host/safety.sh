# shellcheck shell=bash
# Refuses a device that anyone else uses, or that holds anything which could be someone's data.

device_requires() {
	require_command blkid util-linux
	has_command blkid || return 0
	device_is_free "$1" || missing "$WHY_NOT"
}

# Asked again just before each write, purge and rebind: much can happen in a day's campaign.
need_free_device() {
	device_is_free "$1" || fail "$WHY_NOT"
	[[ ! -b $NODE ]] || wait_for 30 "the phantom partitions of $1 to be let go" forget_partitions "$NODE"
}

device_is_free() {
	find_device "$1" || return 1
	[[ $1 == drive:* || $1 == namespace:* ]] || return 0
	local use name=${1%@*}
	use=$(use_of "$NODE")
	WHY_NOT="${name/:/ } ($NODE) is refused: $use"
	[[ ! $use ]]
}

use_of() {
	local node=$1 name=${1##*/} folder holders
	for folder in "/sys/block/$name" "/sys/block/$name/$name"p*; do
		holders=("$folder"/holders/*)
		if is_mounted "$folder"; then
			echo "it is mounted"
		elif grep --quiet --no-messages "^/dev/${folder##*/}[[:space:]]" /proc/swaps; then
			echo "it is in use as swap"
		elif ((${#holders[@]})); then
			echo "it is held by ${holders[*]##*/} (LVM, RAID or the like)"
		else
			continue
		fi
		return 0
	done
	exporter_of "$node" || opener_of "$node" || signature_on "$node"
}

is_mounted() {
	local number source mounted_number
	read -r number <"$1/dev"
	while read -r _ _ mounted_number source; do
		[[ $mounted_number != "$number" && $source != *" /dev/${1##*/} "* ]] || return 0
	done </proc/self/mountinfo
	return 1
}

# nvmet does not claim what it exports, so nothing else would show this.
exporter_of() {
	local file
	for file in /sys/kernel/config/nvmet/subsystems/*/namespaces/*/device_path; do
		read_value "$file"
		[[ $VALUE -ef $1 || $(realpath --quiet -- "$VALUE") == "$1"p* ]] || continue
		file=${file#*/subsystems/}
		echo "nvmet exports it in ${file%%/*}"
		return 0
	done
	return 1
}

# After each change to a device, udev opens it and has its partitions read again.
holds_after_udev() {
	holds_within 2 "$@" && return 0
	udevadm settle --timeout=60 &>/dev/null || true
	"$@"
}

opener_of() {
	local opener=''
	holds_after_udev has_no_opener "$1" && return 1
	echo "process ${opener//[!0-9]/} has it open"
}

has_no_opener() {
	find_generic "$1"
	opener=$(find /proc/[0-9]*/fd -maxdepth 1 \( -lname "$1" -o -lname "$1p*" -o -lname "${GENERIC:-$1}" \) \
		-printf %h -quit 2>/dev/null)
	[[ ! $opener ]]
}

# blkid says "nothing found" of a device that it cannot read, too.
signature_on() {
	local found
	if ! dd if="$1" of=/dev/null bs=4096 count=1 iflag=direct status=none; then
		echo "it cannot be read"
		return 0
	fi
	found=$(signatures_of "$1")
	if [[ $found && $found != atari ]]; then
		echo "it carries a filesystem or partition table ($found). If that is of no value, erase it with wipefs"
	elif ! holds_after_udev has_no_real_partitions "$1" "$found"; then
		echo "it carries a filesystem or partition table (${found:-of an unclear kind})." \
			"If that is of no value, erase it with: blkdiscard --force $1; blockdev --rereadpt $1"
	fi
}

has_no_real_partitions() {
	find_partitions "$1"
	[[ ! ${PARTITIONS[*]}$2 ]] || has_only_phantoms "$1"
}

# signatures_of NODE [OPTION...]
signatures_of() {
	local found status=0
	found=$(blkid --probe --match-tag TYPE --match-tag PTTYPE --output value "${@:2}" "$1") || status=$?
	((status != 2)) || return 0
	found=${found//$'\n'/, }
	echo "${found:-of an unclear kind}"
}
