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
