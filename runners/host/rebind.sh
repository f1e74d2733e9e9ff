# shellcheck shell=bash
# Hands one drive from the kernel to SPDK, and back. SPDK's setup.sh is not used, because it
# acts on every drive that it is not told to leave, and on the hugepage pool.

# rebind_requires SERIAL [OTHER...]: the others go to the same SPDK process.
rebind_requires() {
	local serial=$1 other own=() member driver
	for other in "${@:2}" "$serial"; do
		find_device "drive:$other" || return 0
		own+=("$(<"$CONTROLLER/address")")
	done
	can_rebind "$serial" || missing "$WHY_NOT"
	if [[ -e $CONTROLLER/device/iommu_group ]]; then
		require_module vfio_pci
	else
		require_module uio_pci_generic
		read_setting /sys/kernel/security/lockdown
		[[ ${VALUE:-none} == none ]] ||
			missing "SPDK cannot use drive $serial: the kernel is in lockdown, as under Secure Boot, and has no IOMMU." \
				"Turn the IOMMU on"
	fi
	# Linux numbers the PCI domains behind a VMD from 0x10000.
	if [[ ${own[-1]} == ?????:* ]]; then
		missing "SPDK cannot use drive $serial: it lies behind Intel VMD. Turn VMD off in the BIOS"
		return 0
	fi
	for member in "$CONTROLLER"/device/iommu_group/devices/*; do
		driver=$(readlink "$member/driver") || continue
		[[ " ${own[*]} " != *" ${member##*/} "* && ! $driver =~ /(vfio-pci|pci-stub|pcieport)$ ]] || continue
		missing "SPDK cannot use drive $serial: it shares its IOMMU group with ${member##*/}, which the driver" \
			"${driver##*/} has. Move it to another slot, or turn ACS on in the BIOS"
	done
}

poll_queues_requires() {
	! find_device "drive:$1" || can_rebind "$1" || missing "$WHY_NOT"
}

# can_rebind SERIAL, of the drive at CONTROLLER. Its virtual functions go when its driver does.
can_rebind() {
	local count=$CONTROLLER/device/sriov_numvfs
	read_value "$count"
	[[ ! -e $count || $VALUE == 0 ]] ||
		refuse "drive $1 cannot be taken from its driver, for SPDK or poll_queues: that would remove its virtual functions"
}

need_rebindable_drive() {
	need_free_device "drive:$1"
	can_rebind "$1" || fail "$WHY_NOT"
}

# SPDK's target refuses a block device whose metadata travels apart from its data.
spdk_format_requires() {
	find_device "drive:$1" && has_command nvme || return 0
	if ! read_metadata; then
		missing "SPDK cannot use drive $1: its block format cannot be read"
	elif ((METADATA_BYTES)) && [[ $METADATA == separate ]]; then
		missing "SPDK cannot use drive $1: its blocks have $METADATA_BYTES bytes of separate metadata. Format it without"
	fi
}

# drive_to_spdk SERIAL PCI: SPDK's configuration names the address, so the two must still agree.
drive_to_spdk() {
	local serial=$1 pci=$2 device=/sys/bus/pci/devices/$2 driver=uio_pci_generic
	need_rebindable_drive "$serial"
	[[ $CONTROLLER/device -ef $device ]] || fail "drive $serial is no longer at $pci"
	[[ ! -e $device/iommu_group ]] || driver=vfio-pci
	load_module "${driver//-/_}"
	on_undo drive_to_kernel "$serial" "$pci"
	bind_driver "$pci" "$driver"
}

drive_to_kernel() {
	local device=/sys/bus/pci/devices/$2
	[[ $device/driver -ef /sys/bus/pci/drivers/nvme ]] || bind_driver "$2" nvme || return 1
	echo >"$device/driver_override"
	wait_for 120 "drive $1 to return to the kernel" find_device "drive:$1"
}

# drive_poll_queues COUNT SERIAL: the driver reads its parameter only as it takes a drive.
drive_poll_queues() {
	local parameter=/sys/module/nvme/parameters/poll_queues pci
	need_rebindable_drive "$2"
	pci=$(<"$CONTROLLER/address")
	on_undo drive_restart "$2" "$pci" "$(<"$parameter")" "$(<"$parameter")"
	drive_restart "$2" "$pci" "$1" "$(<"$parameter")"
}

# drive_restart SERIAL PCI POLL_QUEUES AFTERWARDS
drive_restart() {
	local parameter=/sys/module/nvme/parameters/poll_queues
	echo "$3" >"$parameter" || fail "the driver takes at most one poll queue for each CPU, and not $3"
	bind_driver "$2" nvme
	drive_to_kernel "$1" "$2"
	echo "$4" >"$parameter"
}

bind_driver() {
	local device=/sys/bus/pci/devices/$1
	echo "$2" >"$device/driver_override"
	[[ ! -e $device/driver ]] || echo "$1" >"$device/driver/unbind"
	echo "$1" >/sys/bus/pci/drivers_probe
	[[ $device/driver -ef /sys/bus/pci/drivers/$2 ]] || fail "the driver $2 did not take $1"
}
