# shellcheck shell=bash
# What this machine must have to boot guests.

# What the guests load at boot. rdma_rxe needs crc32_generic but does not say so.
BOOT_MODULES=(virtio_pci 9pnet_virtio 9p overlay configfs virtio_net nvme crc32_generic rdma_rxe rdma_ucm)
RUNNER_MODULES=(nvmet_tcp nvmet_rdma nvme_tcp nvme_rdma null_blk uio_pci_generic)

# Prints the files of the modules after $1, each after those that it needs, for kernel version $1.
module_files() {
	local version=$1 module
	shift
	for module; do
		modprobe --config /dev/null --set-version "$version" --show-depends "$module" 2>/dev/null ||
			[[ $module == crc32_generic ]] || return # Later kernels have neither it nor the need.
	done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'
}

kernel_image() {
	local image
	for image in "/boot/vmlinuz-$1" "/lib/modules/$1/vmlinuz"; do
		[[ -r $image ]] && echo "$image" && return
	done
	return 1
}

# Prints the version of the newest installed kernel that has all that is needed, among those
# that are $1 or a release of it.
find_kernel() {
	local version
	while read -r version; do
		[[ ! $1 || $version. == "$1"[.+-]* ]] && kernel_image "$version" >/dev/null || continue
		module_files "$version" "${BOOT_MODULES[@]}" "${RUNNER_MODULES[@]}" >/dev/null || continue
		echo "$version"
		return
	done < <(basename --multiple /lib/modules/* | sort --version-sort --reverse)
	return 1
}

find_busybox() {
	local name path
	for name in busybox.static busybox-static busybox; do
		path=$(command -v "$name") && ! ldd "$path" &>/dev/null && echo "$path" && return
	done
	return 1
}

list_missing() {
	local need
	if [[ $(uname -sm) != "Linux x86_64" ]]; then
		echo "Guests need Linux on x86-64, and this is $(uname -sm)."
		return
	fi
	for need in qemu-system-x86_64:qemu-system-x86 ssh:openssh-client sshd:openssh-server \
		nvme:nvme-cli rdma:iproute2 modprobe:kmod setpriv:util-linux jq:jq fio:fio sadf:sysstat; do
		command -v "${need%:*}" >/dev/null || echo "${need%:*} is missing: install ${need#*:}."
	done
	if command -v qemu-system-x86_64 >/dev/null && [[ $(qemu-system-x86_64 -netdev help 2>/dev/null) != *stream* ]]; then
		echo "QEMU is too old: install 7.2 or later."
	fi
	find_busybox >/dev/null || echo "A static busybox is missing: install busybox-static."
	find_kernel '' >/dev/null ||
		echo "No readable /boot/vmlinuz-* has the NVMe, RDMA and 9p modules: install linux-image-amd64" \
			"(on Ubuntu, install linux-image-generic and run: sudo chmod +r /boot/vmlinuz-*)."
	for need in "$@"; do
		find_kernel "$need" >/dev/null || echo "Linux $need is missing: install a linux-image of it."
	done
}
