#!/bin/bash
# Unpacks packages of any Debian release and architecture into a folder. It installs nothing, runs
# no package's scripts, and leaves this machine's apt as it is.
#
#   debian.sh root   SUITE ARCH FOLDER PACKAGE...   with all that they depend on
#   debian.sh kernel SUITE ARCH FOLDER PACKAGE      the kernel that this meta-package stands for
#   debian.sh source SUITE ARCH FOLDER PACKAGE      a source package, with Debian's patches
set -euo pipefail

action=$1 suite=$2 arch=$3 folder=$4
shift 4
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT

apt() {
	"apt-$1" -q -o "APT::Architecture=$arch" -o "APT::Architectures::=$arch" \
		-o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" \
		-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none" \
		-o APT::Install-Recommends=false -o APT::Sandbox::User="$(id -un)" \
		-o Acquire::Languages=none "${@:2}"
}

# From the mirror that this machine's apt uses.
read_lists() {
	local mirror

	# shellcheck disable=SC2016 # apt's own variable
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' \
		'Component: main' 'Created-By: Packages' | head -n 1)
	mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/none"
	touch "$state/status"
	echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
		>"$state/sources.list"
	apt get update >/dev/null
}

unpack() {
	local name

	mkdir -p "$folder"/usr/{bin,sbin,lib}
	for name in bin sbin lib; do
		ln -s "usr/$name" "$folder/$name"
	done
	for name in "$state"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$name" | tar -x --keep-directory-symlink -C "$folder" \
			--exclude=./usr/share/{doc,man,locale}
	done
}

# A cross compiler would follow absolute links out of the root.
make_links_relative() {
	local link

	find "$folder/usr/lib" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$folder$(readlink "$link")" "$link"
	done
}

rm -rf "$folder"
case $action in
root)
	read_lists deb
	apt get install -y --download-only "$@" >/dev/null
	unpack
	make_links_relative
	mkdir -p "$folder"/{proc,sys,dev,tmp,run,mnt,opt,root,var/lib,var/log}
	printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$folder/etc/passwd"
	;;
kernel)
	read_lists deb
	package=$(apt cache depends "$1" | awk '/Depends: linux-image/ && !seen++ { print $2 }')
	(cd "$state/archives" && apt get download "$package" >/dev/null)
	unpack
	/sbin/depmod -b "$folder" "${package#linux-image-}"
	ln -s "boot/vmlinuz-${package#linux-image-}" "$folder/vmlinuz"
	;;
source)
	read_lists deb-src
	(cd "$state/archives" && apt get source --download-only "$1" >/dev/null)
	mkdir -p "$(dirname "$folder")"
	dpkg-source --no-copy --no-check -x "$state"/archives/*.dsc "$folder" >/dev/null
	;;
esac
