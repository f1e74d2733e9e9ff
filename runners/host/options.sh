# shellcheck shell=bash
# Sets what a plan asked for beside what the host shows. Each goes by the name of its column.

declare -gA ASKED=() REQUIRED=()

# option_asked NAME VALUE [required]: the call fails if a required one is found with another value.
option_asked() {
	ASKED[$1]=$2 REQUIRED[$1]=${3:-}
	fact option "$1" asked "$2"
}

# option_found NAME VALUE, where an empty value could not be read.
option_found() {
	local name=$1 found=$2 asked=${ASKED[$1]:-}
	[[ $asked && $found ]] || return 0
	case $asked:$found in
	on:1 | on:true | off:1 | off:true) found=on ;;
	on:0 | on:false | off:0 | off:false) found=off ;;
	1:on | 0:off) found=$asked ;;
	esac
	fact option "$name" found "$found"
	[[ $found == "$asked" || ! ${REQUIRED[$name]} ]] || missing "$name is $found, and the plan asks for $asked"
}

# option_from NAME FILE
option_from() {
	read_value "$2"
	option_found "$1" "$VALUE"
}
