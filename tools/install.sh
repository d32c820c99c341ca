#!/bin/bash
# Installs what is missing of the named groups: those of packages.txt, and `conda`, which is the
# runtimes of conda.txt and npm.txt. The groups `kernels` and `arm64` also unpack Debian's
# kernels, and roots for the arm64 guests, into the cache.
set -euo pipefail

tools=$(dirname "$(readlink -f "$0")")
cache=${JITSNOOP_CACHE:-/var/cache/jitsnoop-test}
export DEBIAN_FRONTEND=noninteractive

# The packages of these groups.
listed() {
	awk -v groups=" $* " 'index(groups, " " $1 " ") && NF { for (i = 2; i <= NF; i++) print $i }' \
		"$tools/packages.txt"
}

install_packages() {
	local package missing=()

	for package in "$@"; do
		if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
			missing+=("$package")
		fi
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	if [ "$(id -u)" != 0 ]; then
		echo "installing ${missing[*]} needs root; use sudo" >&2
		exit 1
	fi
	apt-get -q update
	apt-get -q -o DPkg::Lock::Timeout=600 install -y --no-install-recommends "${missing[@]}"
}

install_environments() {
	local name packages prefix

	while read -r name packages; do
		prefix=$cache/runtimes/$name
		[ "$(cat "$prefix/.packages" 2>/dev/null)" != "$packages" ] || continue
		if ! command -v micromamba >/dev/null; then
			echo "the runtimes from conda-forge need micromamba; install it and put it in PATH" >&2
			exit 1
		fi
		rm -rf "$prefix"
		# shellcheck disable=SC2086 # a list
		micromamba create -q -y -p "$prefix" -c conda-forge $packages </dev/null
		echo "$packages" >"$prefix/.packages"
	done < <(grep -v -e '^#' -e '^$' "$tools/conda.txt")
}

unpack_npm_packages() {
	local name package part hash prefix

	while read -r name package part hash; do
		prefix=$cache/runtimes/$name
		[ "$(cat "$prefix/.packages" 2>/dev/null)" != "$hash" ] || continue
		rm -rf "$prefix"
		mkdir -p "$prefix"
		(cd "$prefix" && PATH=$cache/runtimes/node22/bin:$PATH &&
			npm pack --silent "$package" </dev/null &&
			sha256sum --check --quiet <<<"$hash  ${package/@/-}.tgz" &&
			tar -xzf ./*.tgz --strip-components=1 "package/$part" && rm ./*.tgz)
		echo "$hash" >"$prefix/.packages"
	done < <(grep -v -e '^#' -e '^$' "$tools/npm.txt")
}

# unpack FOLDER ARGUMENT...: has debian.sh fill that folder of the cache, unless it has done so.
unpack() {
	local folder=$cache/$1

	[ "$(cat "$folder/.packages" 2>/dev/null)" != "${*:2}" ] || return 0
	"$tools/debian.sh" "${@:2:3}" "$folder" "${@:5}"
	echo "${*:2}" >"$folder/.packages"
}

for group in "${@:-}"; do
	if [ "$group" != conda ] && ! grep -q "^${group:-?} " "$tools/packages.txt"; then
		echo "usage: $0 GROUP...; the groups are conda and those of $tools/packages.txt" >&2
		exit 2
	fi
done
[[ " $* " != *" build "* ]] || set -- libraries "$@"
mapfile -t wanted < <(listed "$@")
install_packages "${wanted[@]}"
if [[ " $* " == *" conda "* ]]; then
	install_environments
	unpack_npm_packages
fi
if [[ " $* " == *" kernels "* ]]; then
	unpack kernels/5.10 kernel bullseye amd64 linux-image-amd64
	unpack kernels/6.1 kernel bookworm amd64 linux-image-amd64
	unpack kernels/6.12 kernel trixie amd64 linux-image-amd64
fi
if [[ " $* " == *" arm64 "* ]]; then
	# shellcheck disable=SC2046 # lists
	{
		unpack roots/bookworm-arm64 root bookworm arm64 $(listed libraries guest bookworm-guest)
		unpack roots/trixie-arm64 root trixie arm64 $(listed guest trixie-guest)
	}
	unpack kernels/6.1-arm64 kernel bookworm arm64 linux-image-arm64
	unpack kernels/6.12-arm64 kernel trixie arm64 linux-image-arm64-16k
fi
