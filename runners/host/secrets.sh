# shellcheck shell=bash
# Keeps a plan's secrets out of the messages and files that leave a host.

# conceal --secret=VALUE: it holds for the rest of the session.
conceal() {
	local secret=${1#*=}
	[[ " ${SECRETS[*]} " != *" $secret "* ]] || return 0
	SECRETS+=("$secret")
	echo "$secret" >>"$STATE/secrets"
}

recall_secrets() {
	SECRETS=()
	[[ ! -e $STATE/secrets ]] || mapfile -t SECRETS <"$STATE/secrets"
}

conceal_in_files() {
	local file secret text
	for secret in "${SECRETS[@]}"; do
		for file in "$@"; do
			grep --quiet --no-messages --fixed-strings -- "$secret" "$file" || continue
			text=$(<"$file")
			printf '%s\n' "${text//"$secret"/(hidden)}" >"$file"
		done
	done
}

# auth_key KEY: keeps the key of in-band authentication where the tools of this host read it.
auth_key() {
	local SCOPE=session
	conceal "--secret=$1"
	[[ -e $STATE/key ]] || on_undo rm -f "$STATE/key"
	(umask 077 && printf %s "$1" >"$STATE/key")
}

auth_key_requires() {
	read_key "$1" || missing "$WHY_NOT"
}

auth_key_from() {
	read_key "$1" || fail "$WHY_NOT"
	auth_key "${BASH_REMATCH[0]}"
}

read_key() {
	WHY_NOT="the secret_file $1 cannot be read"
	[[ -f $1 && -r $1 ]] || return 1
	WHY_NOT="the secret_file $1 holds no key that starts with DHHC-1, as 'nvme gen-dhchap-key' makes one"
	[[ $(<"$1") =~ DHHC-1:[0-9]{2}:[A-Za-z0-9+/=]+: ]]
}
