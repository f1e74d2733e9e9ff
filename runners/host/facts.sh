# shellcheck shell=bash
# Facts: a kind, a name, a key and a value between tabs. What is unknown gets no line.

facts_to() {
	FACTS=$1
}

fact() {
	local value=${4//[$'\t\n']/ }
	value=${value%"${value##*[! ]}"}
	[[ ! $value ]] || printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "$value" >>"$FACTS"
}

# Sets VALUE to a file's first line without its padding, or to nothing.
read_value() {
	VALUE=''
	{ read -r VALUE <"$1"; } 2>/dev/null || true
}

# The same, but of a list of choices the one in brackets, and with spaces between numbers.
read_setting() {
	read_value "$1"
	VALUE=${VALUE//$'\t'/ }
	[[ ! $VALUE =~ \[(.*)\] ]] || VALUE=${BASH_REMATCH[1]}
}

# fact_from KIND NAME KEY FILE
fact_from() {
	read_value "$4"
	fact "$1" "$2" "$3" "$VALUE"
}

# Sets VALUE to the whole number under KEY in a tool's JSON, or to nothing.
read_json_number() {
	local pattern="\"$1\" *: *\"?([0-9]+)"
	VALUE=''
	[[ ! $2 =~ $pattern ]] || VALUE=${BASH_REMATCH[1]}
}
