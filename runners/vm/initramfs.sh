# shellcheck shell=bash
# Builds each guest's initramfs: busybox, the boot modules, `init`, and under own/ the files
# that are laid over this machine's root.

stage_modules() {
	local file copy count=100
	rm -f initramfs.d/modules/*
	while read -r file; do
		copy=initramfs.d/modules/$((count++)).ko
		case $file in
		*.xz) xz --decompress --stdout "$file" ;;
		*.zst) zstd --decompress --stdout "$file" ;;
		*.gz) gzip --decompress --stdout "$file" ;;
		*) cat "$file" ;;
		esac >"$copy"
	done < <(module_files "$1" "${BOOT_MODULES[@]}")
}

tool_folders() {
	local tool
	for tool in fio sadf; do
		realpath --no-symlinks -- "$(dirname "$(command -v "$tool")")"
	done | uniq
}

# The folders that a guest must see even where its own /tmp or /run would hide them.
shared_folders() {
	local folder
	{
		dirname "$(dirname "$VM_DIR")"
		tool_folders | sed 's|/s\?bin$||'
		printf '%s\n' "${SPDK_DIR:-}"
		spec '.share[]?'
	} | while IFS= read -r folder; do
		[[ -d $folder ]] || continue
		realpath --no-symlinks -- "$folder"
		realpath -- "$folder"
	done | LC_ALL=C sort --unique | sed -nE '\#^/(tmp|var/tmp|run|dev/shm)/#p'
}

write_sshd_config() {
	cat <<-END
		HostKey /etc/guest/host_key
		AuthorizedKeysFile /etc/guest/client_key.pub
		AuthenticationMethods publickey
		StrictModes no
		LoginGraceTime 0
		MaxSessions 100
		MaxStartups 100
		Subsystem sftp internal-sftp
		SetEnv $(ssh_word "PATH=$(tool_folders | tr '\n' :)$SYSTEM_PATH")
	END
}

# What is the same for all guests.
stage_initramfs() {
	local etc=initramfs.d/own/etc
	mkdir -p initramfs.d/{bin,modules} "$etc"/{guest,nvme}
	cp "$(find_busybox)" initramfs.d/bin/busybox
	ln -s busybox initramfs.d/bin/sh
	install "$VM_DIR/init" initramfs.d/init
	shared_folders >initramfs.d/shared
	cp host_key client_key.pub "$etc/guest"
	write_sshd_config >"$etc/guest/sshd_config"
	printf '%s\n' 'root:*:0:0::/run/root:/bin/bash' 'sshd:*:100:65534::/run/sshd:/bin/false' \
		'nobody:*:65534:65534::/:/bin/false' >"$etc/passwd"
	printf '%s: files\n' passwd group hosts >"$etc/nsswitch.conf"
}

# pack_initramfs HOST KERNEL_VERSION
pack_initramfs() {
	local host=$1 etc=initramfs.d/own/etc uuid
	uuid=$(</proc/sys/kernel/random/uuid)
	echo "$host" >"$etc/hostname"
	echo "127.0.0.1 localhost $host" >"$etc/hosts"
	echo "${uuid//-/}" >"$etc/machine-id"
	echo "$uuid" >"$etc/nvme/hostid"
	echo "nqn.2014-08.org.nvmexpress:uuid:$uuid" >"$etc/nvme/hostnqn"
	host_links "$host" >initramfs.d/links
	host_spec "$host" '.server // false' >initramfs.d/server
	stage_modules "$2"
	(cd initramfs.d && find . | bin/busybox cpio -o -H newc -R 0:0 2>/dev/null) >"$host.initramfs"
}
