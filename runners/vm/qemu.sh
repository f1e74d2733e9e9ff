# shellcheck shell=bash
# Starts and ends the QEMU of each guest. Its files are named relative to the working folder,
# because the whole path may be too long for a socket or hold QEMU's commas.

declare -gA qemu_pids

# With addresses that repeat, QEMU reuses its translations and programs start three times as fast.
KERNEL_OPTIONS=(
	console=ttyS0 quiet panic=-1 nokaslr norandmaps mitigations=off init_on_alloc=0 audit=0
	cryptomgr.notests nowatchdog no_timer_check tsc=reliable random.trust_cpu=on
)

number_at() {
	od --address-radix=n --skip-bytes="$2" --read-bytes="$3" --format="u$3" "$1"
}

# Prints the file from which to boot kernel version $1. An emulated processor takes seconds to
# unpack a kernel, so it is done here when QEMU can enter the result (by PVH).
boot_image() {
	local image start
	image=$(kernel_image "$1")
	# The setup sectors and the payload's offset, as the x86 boot protocol places them.
	start=$((($(number_at "$image" 0x1f1 1) + 1) * 512 + $(number_at "$image" 0x248 4)))
	if grep --quiet --no-messages '^CONFIG_PVH=y' "/boot/config-$1" &&
		xz --decompress --single-stream < <(tail --bytes="+$((start + 1))" "$image") >vmlinux; then
		image=vmlinux
	fi 2>/dev/null
	echo "$image"
}

# A line for each link of a host: number, MAC address, IP address, and the end that listens,
# which is the one that starts first.
host_links() {
	# shellcheck disable=SC2016 # These are jq's variables.
	spec --arg host "$1" '
		[.hosts[].name] as $names | .links // [] | to_entries[] | .key as $number | .value
		| (.hosts | index($host) // empty) as $side | .hosts as $pair
		| [$number, $side, .addresses[$side], first($names[] | select(IN($pair[])))] | @tsv' |
		while read -r number side address listener; do
			printf '%d 52:54:00:01:%02x:%02x %s %s\n' "$number" "$number" "$side" "$address" "$listener"
		done
}

add_processor() {
	if [[ $(spec .kvm) == true ]]; then
		arguments+=(-accel kvm -cpu host)
	else
		# Five-level paging and `rep movsb` are slow to emulate.
		arguments+=(-accel tcg -cpu "max,la57=off,erms=off")
	fi
	arguments+=(-smp "$(spec .cpus)" -m "$(spec .memory_mib)")
}

add_links() {
	local number mac listener server
	while read -r number mac _ listener; do
		[[ $listener == "$1" ]] && server=on || server=off
		arguments+=(
			-netdev "stream,id=link$number,server=$server,addr.type=unix,addr.path=$listener.link$number.sock"
			-device "virtio-net-pci,netdev=link$number,mac=$mac,romfile="
		)
	done < <(host_links "$1")
}

add_drives() {
	local serial number=0
	# shellcheck disable=SC2016
	while IFS= read -r serial; do
		truncate --size "$(spec .drive_mib)M" "$1.drive$number.img"
		arguments+=(
			-drive "file=$1.drive$number.img,id=drive$number,if=none,format=raw,cache=unsafe,discard=unmap"
			-device "nvme,drive=drive$number,serial=${serial//,/,,}"
		)
		number=$((number + 1))
	done < <(spec --arg host "$1" '.hosts[] | select(.name == $host).drives[]?')
}

qemu_start() {
	local host=$1 image=$2
	local arguments=(
		-name "$host" -machine pc -nodefaults -no-user-config -no-reboot -display none
		-serial "file:$host.console.log" -monitor stdio
		-kernel "$image" -initrd "$host.initramfs"
		-append "${KERNEL_OPTIONS[*]}"
		-fsdev "local,id=root,path=/,security_model=none,readonly=on,multidevs=remap"
		-device "virtio-9p-pci,fsdev=root,mount_tag=root"
		# Port 0 lets the kernel choose a free one, and the monitor says which.
		-netdev "user,id=control,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:0-:22"
		-device "virtio-net-pci,netdev=control,mac=52:54:00:00:00:01,romfile="
	)
	add_processor
	add_links "$host"
	add_drives "$host"
	: >"$host.console.log"
	: >"$host.qemu.log"
	setpriv --pdeathsig KILL qemu-system-x86_64 "${arguments[@]}" \
		<<<"info usernet" >"$host.monitor" 2>>"$host.qemu.log" &
	qemu_pids[$host]=$!
}

qemu_ssh_port() {
	awk '/HOST_FORWARD/ && $6 == 22 { print $4 }' "$1.monitor" 2>/dev/null
}

qemu_listens() {
	local number listener
	[[ -n $(qemu_ssh_port "$1") ]] || return
	while read -r number _ _ listener; do
		[[ -S $listener.link$number.sock ]] || return
	done < <(host_links "$1")
}

# The shell's own list of jobs cannot mistake a later process with the same id for ours.
qemu_alive() {
	[[ $'\n'$(jobs -rp)$'\n' == *$'\n'"${qemu_pids[$1]}"$'\n'* ]]
}

qemu_end_all() {
	local pid
	for pid in $(jobs -p); do
		kill -KILL "$pid" || true
		wait "$pid" || true
	done 2>/dev/null
}
