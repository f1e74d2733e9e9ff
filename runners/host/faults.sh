# shellcheck shell=bash
# Breaks a path beside a load. The break is a change like any other, and is mended by undoing it.

# fault_begin BREAK_MS MEND_MS, from now. The commands that follow prepare, call fault_await, and break.
fault_begin() {
	read_clock_ms
	BREAK_MS=$((NOW_MS + $1)) MEND_MS=$((NOW_MS + $2))
	scope fault
}

fault_await() {
	sleep_until "$BREAK_MS"
}

fault_end() {
	fault_stamp broken_s
	sleep_until "$MEND_MS"
	fault_stamp restored_s
	undo_through fault
}

read_clock_ms() {
	read_clock
	local fraction=${NOW#*.}000
	NOW_MS=${NOW%.*}${fraction:0:3}
}

sleep_until() {
	read_clock_ms
	((NOW_MS >= $1)) || sleep "$(($1 - NOW_MS))e-3"
}

fault_stamp() {
	read_clock
	FACTS=fault.tsv fact fault '' "$1" "$NOW"
}

# Prints an interface and all that lie on top of it, which go down with it.
interfaces_over() {
	local upper
	echo "$1"
	for upper in "/sys/class/net/$1"/upper_*; do interfaces_over "${upper##*/upper_}"; done
}

# connections_over INTERFACE: prints the peer and the program of each TCP connection that needs it.
connections_over() {
	local here peer users route over
	local -A seen=()
	over=" $(interfaces_over "$1" | xargs) "
	while read -r _ _ here peer users; do
		here=${here%:*} peer=${peer%:*}
		here=${here//[][]/} peer=${peer//[][]/}
		here=${here#::ffff:} peer=${peer#::ffff:}
		[[ ! ${seen["$here $peer ${users%%,*}"]:-} ]] || continue
		seen["$here $peer ${users%%,*}"]=yes
		route=$(ip -oneline route get "${peer%\%*}" from "${here%\%*}" 2>/dev/null) || true
		[[ $route =~ \ dev\ ([^ ]+) && $over == *" ${BASH_REMATCH[1]} "* ]] ||
			[[ $over == *" $(interface_of "${here%\%*}") "* ]] || continue
		echo "$peer $users"
	done < <(ss --no-header --tcp --numeric --processes state established)
}

carries_control() {
	local interface
	for interface in $(interfaces_over "$1"); do
		[[ $(ip -4 route show default && ip -6 route show default) != *" dev $interface "* ]] || return 0
	done
	[[ $1 == lo || $(connections_over "$1") == *'("ssh'* ]]
}

inventory_control() {
	local interface
	has_command ss && interface=$(interface_of "$1") && [[ $interface ]] || return 0
	if carries_control "$interface"; then fact nic "$1" control yes; else fact nic "$1" control no; fi
}

# link_down_requires HERE THERE SPARED...: the link's two ends, and our end of the other paths.
link_down_requires() {
	require_command ss iproute2
	! has_command ss || link_can_go_down "$@" || missing "$WHY_NOT"
}

link_can_go_down() {
	local interface address peer
	interface=$(interface_of "$1")
	WHY_NOT="fault: $interface ($1) cannot be taken down, as"
	if carries_control "$interface"; then
		WHY_NOT+=" it carries SSH or a default route"
		return 1
	fi
	for address in "${@:3}"; do
		[[ " $(interfaces_over "$interface" | xargs) " == *" $(interface_of "$address") "* ]] || continue
		WHY_NOT+=" the path from $address needs it too"
		return 1
	done
	while read -r peer _; do
		[[ $peer != "$2" ]] || continue
		WHY_NOT+=" it carries a connection to $peer"
		return 1
	done < <(connections_over "$interface")
}

# link_down HERE THERE SPARED...
link_down() {
	local interface each
	link_can_go_down "$@" || fail "$WHY_NOT"
	interface=$(interface_of "$1")
	# Linux forgets an interface's routes and IPv6 addresses as it goes down.
	for each in $(interfaces_over "$interface" | tac); do
		ip address save dev "$each" >"$STATE/link.$each.address"
		ip -4 route save table all dev "$each" >"$STATE/link.$each.route4"
		ip -6 route save table all dev "$each" >"$STATE/link.$each.route6"
		on_undo link_up "$each"
	done
	on_undo route_open "$2"
	fault_await
	ip link set "$interface" down
	# Otherwise the path's packets would take a default route, and perhaps arrive.
	ip route add blackhole "$2" metric 4294967295
}

route_open() {
	ip route delete blackhole "$1" metric 4294967295 2>/dev/null || true
}

# Of what was saved, ip restores what is missing and complains of the rest.
link_up() {
	local stem=$STATE/link.$1
	ip link set "$1" up || return 1
	ip address restore <"$stem.address" &>/dev/null || true
	ip -4 route restore <"$stem.route4" &>/dev/null || true
	ip -6 route restore <"$stem.route6" &>/dev/null || true
	rm -f "$stem".{address,route4,route6}
}
