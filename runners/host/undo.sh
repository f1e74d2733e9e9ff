# shellcheck shell=bash
# The undo stack. It is kept in files, so that it outlives every process of ours.
# Each change is registered before it is made, so an undo must cope with there being nothing to do.

# Names the layer that the following changes belong to.
scope() {
	SCOPE=$1
}

on_undo() {
	local entries=("$STATE/undo.$SCOPE".*) last=0 number
	((${#entries[@]} == 0)) || last=${entries[-1]##*.}
	printf -v number %06d $((10#$last + 1))
	printf '%s\n' "${*@Q}" >"$STATE/undo.$SCOPE.$number"
}

# Undoes the layers from the newest down to the one named. An entry that fails stays for next time.
undo_through() {
	local layer entries index status=0
	for layer in fault run initiator target binding tuning session; do
		entries=("$STATE/undo.$layer".*)
		for ((index = ${#entries[@]} - 1; index >= 0; index--)); do
			if (eval "$(<"${entries[index]}")"); then
				rm "${entries[index]}"
			else
				problem "could not undo: $(<"${entries[index]}")"
				status=1
			fi
		done
		[[ $layer != "$1" ]] || break
	done
	return "$status"
}

# Writes a kernel setting, registers its old value, and says whether the new one is in effect.
try_value() {
	local file=$1 value=$2
	read_setting "$file"
	[[ $VALUE ]] || return 1
	[[ $VALUE != "$value" ]] || return 0
	on_undo restore_value "$file" "$VALUE"
	echo "$value" 2>/dev/null >"$file" || return 1
	read_setting "$file"
	[[ $VALUE == "$value" ]]
}

set_value() {
	try_value "$@" || fail "$1 does not take '$2'"
}

restore_value() {
	local file=$1 old=$2
	read_setting "$file"
	[[ ! -e $file || $VALUE == "$old" ]] || echo "$old" >"$file"
}

remove_folder() {
	[[ ! -d $1 ]] || rmdir "$1"
}

# Makes an object in configfs. One that is already there is someone else's.
make_folder() {
	[[ ! -e $1 ]] || fail "$1 exists, and this run did not make it"
	on_undo remove_folder "$1"
	mkdir "$1"
}

make_link() {
	on_undo rm -f "$2"
	ln -s "$1" "$2"
}
