# shellcheck shell=bash
# What a host is. It changes nothing, and leaves out what it cannot find.

inventory_system() {
	local line virtual=no
	fact_from system '' vendor /sys/class/dmi/id/sys_vendor
	fact_from system '' model /sys/class/dmi/id/product_name
	fact_from system '' bios /sys/class/dmi/id/bios_version
	fact_from system '' kernel /proc/sys/kernel/osrelease
	fact_from system '' hostnqn /etc/nvme/hostnqn
	line=$(grep -s '^PRETTY_NAME=' /etc/os-release) || true
	line=${line#*=}
	fact system '' os "${line//\"/}"
	! grep --quiet --word-regexp hypervisor /proc/cpuinfo || virtual=yes
	fact system '' virtual "$virtual"
	read -r _ line _ </proc/meminfo
	fact system '' memory_kib "$line"
	settings_describe
}

inventory_cpus() {
	local cpu node siblings='' threads=0 cores=0
	local -A sockets=()
	fact cpu '' model "$(sed -n '/^model name/{s/[^:]*: //p;q}' /proc/cpuinfo)"
	fact cpu '' microcode "$(sed -n '/^microcode/{s/[^:]*: //p;q}' /proc/cpuinfo)"
	fact cpu '' allowed "$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)"
	fact_from cpu '' online /sys/devices/system/cpu/online
	for cpu in /sys/devices/system/cpu/cpu[0-9]*; do
		read_value "$cpu/topology/thread_siblings_list"
		[[ $VALUE ]] || continue
		threads=$((threads + 1))
		if [[ ${VALUE%%[,-]*} == "${cpu##*cpu}" ]]; then cores=$((cores + 1)); else siblings+=,${cpu##*cpu}; fi
		read_value "$cpu/topology/physical_package_id"
		sockets[socket$VALUE]=1
	done
	fact cpu '' sockets "${#sockets[@]}"
	fact cpu '' cores "$cores"
	fact cpu '' threads "$threads"
	fact cpu '' siblings "${siblings#,}"
	for node in /sys/devices/system/node/node[0-9]*; do
		fact_from numa "${node##*node}" cpus "$node/cpulist"
	done
}

# version_of NAME COMMAND...: the first word of its output that holds a version.
version_of() {
	local said
	said=$("${@:2}" 2>/dev/null) || true
	[[ ! $said =~ [0-9]+\.[0-9][^[:space:]]* ]] || fact tool "$1" version "${BASH_REMATCH[0]}"
}

inventory_tools() {
	version_of fio fio --version
	version_of sysstat sadf -V
	version_of nvme-cli nvme version
}

inventory_spdk() {
	local setting value
	version_of spdk "$SPDK_DIR/build/bin/nvmf_tgt" --version
	version_of spdk-fio "$(plugin_fio)" --version
	for setting in debug lto rdma; do
		value=$(spdk_setting "${setting^^}")
		value=${value/#y*/yes}
		fact spdk '' "$setting" "${value/#n*/no}"
	done
}

pci_describe() {
	local kind=$1 name=$2 device=$3 key
	fact_from "$kind" "$name" numa "$device/numa_node"
	for key in speed width; do
		fact_from "$kind" "$name" "link_$key" "$device/current_link_$key"
		fact_from "$kind" "$name" "max_link_$key" "$device/max_link_$key"
	done
}

inventory_drive() {
	find_device "drive:$1" || return 0
	local block=/sys/block/${NODE##*/}
	fact_from drive "$1" model "$CONTROLLER/model"
	fact_from drive "$1" firmware "$CONTROLLER/firmware_rev"
	fact_from drive "$1" pci "$CONTROLLER/address"
	fact_from drive "$1" nsid "$block/nsid"
	fact drive "$1" size_bytes $(($(<"$block/size") * 512))
	pci_describe drive "$1" "$CONTROLLER/device"
	read_json_number data_units_written "$(nvme smart-log "$NODE" --output-format=json 2>/dev/null || true)"
	fact drive "$1" units_written "$VALUE"
}

inventory_nic() {
	local interface device driver
	interface=$(interface_of "$1")
	[[ $interface ]] || return 0
	fact nic "$1" interface "$interface"
	fact nic "$1" rdma_device "$(rdma_device_of "$interface")"
	fact_from nic "$1" mtu "/sys/class/net/$interface/mtu"
	read_value "/sys/class/net/$interface/speed"
	fact nic "$1" speed_mbps "${VALUE##-*}"
	driver=$(readlink "/sys/class/net/$interface/device/driver") || true
	fact nic "$1" driver "${driver##*/}"
	fact nic "$1" firmware "$(ethtool --driver "$interface" 2>/dev/null | sed -n 's/^firmware-version: //p' || true)"
	device=$(pci_folder_of "$interface")
	[[ ! $device ]] || pci_describe nic "$1" "$device"
}

inventory_scratch() {
	fact scratch '' filesystem "$(stat --file-system --format=%T "$1" 2>/dev/null || true)"
}
