# shellcheck shell=bash
# CPU use, from sysstat. Its collector runs alone: sar would also format every sample.

sar_requires() {
	require_command sadf sysstat
	! has_command sadf || find_sadc || missing "sysstat's collector, sadc, was not found"
}

find_sadc() {
	local prefix
	prefix=$(command -v sadf) && prefix=${prefix%/*/*}
	for SADC in {"$prefix",/usr}/{lib,lib64,libexec}/{sa,sysstat}/sadc; do
		[[ ! -x $SADC ]] || return 0
	done
	return 1
}

# sar_start PERIOD_S
sar_start() {
	find_sadc
	at_monitors_end sar_convert
	start_tagged "$MONITORS/sadc.log" "$SADC" "$1" "$MONITORS/sa"
	wait_for 60 "sadc's first sample" has_written_or_ended "$MONITORS/sa" $!
	! have_ended $! || fail "sadc ended at once: $(<"$MONITORS/sadc.log")"
}

# sadc may have been stopped while it wrote a sample. sadf leaves such a sample out, unless the file
# ends exactly between two of its parts.
sar_convert() {
	[[ -s $MONITORS/sa ]] || return 0
	sar_as_json 2>/dev/null && return 0
	truncate --size=-1 "$MONITORS/sa"
	sar_as_json
}

sar_as_json() {
	sadf -j "$MONITORS/sa" -- -u ALL -P ALL >sar.json
}
