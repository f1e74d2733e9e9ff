# shellcheck shell=bash
# Hands one drive from the kernel to SPDK, and back. SPDK's setup.sh is not used, because it
# acts on every drive that it is not told to leave, and on the hugepage pool.

rebind_requires() {
	local groups=(/sys/kernel/iommu_groups/*)
	if ((${#groups[@]})); then require_module vfio_pci; else require_module uio_pci_generic; fi
}

# drive_to_spdk SERIAL PCI: SPDK's configuration names the address, so the two must still agree.
drive_to_spdk() {
	local serial=$1 pci=$2 device=/sys/bus/pci/devices/$2 driver=uio_pci_generic
	need_free_device "drive:$serial"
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

bind_driver() {
	local device=/sys/bus/pci/devices/$1
	echo "$2" >"$device/driver_override"
	[[ ! -e $device/driver ]] || echo "$1" >"$device/driver/unbind"
	echo "$1" >/sys/bus/pci/drivers_probe
	[[ $device/driver -ef /sys/bus/pci/drivers/$2 ]] || fail "the driver $2 did not take $1"
}
