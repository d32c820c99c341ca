#!/bin/bash
# image.sh OUT.tar NAME:TAG ARCHITECTURE FILE:PATH...
# Writes an OCI archive that holds those files alone. The first is its entry point. It needs no root.
set -euo pipefail

out=$1 name=$2 architecture=$3 entry=${4#*:}
shift 3
if ! command -v umoci >/dev/null; then
	echo "an image needs umoci; run tools/install.sh image" >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
image=(--image "$work/layout:$name")

mkdir -m 755 "$work/root"
for file in "$@"; do
	install -D "${file%%:*}" "$work/root${file#*:}"
done
umoci init --layout "$work/layout"
umoci new "${image[@]}"
tar -c -C "$work/root" --owner=0 --group=0 --numeric-owner . >"$work/layer.tar"
umoci raw add-layer "${image[@]}" "$work/layer.tar"
umoci config "${image[@]}" --os linux --architecture "$architecture" --config.entrypoint "$entry"
umoci gc --layout "$work/layout"
tar -c -f "$out" -C "$work/layout" oci-layout index.json blobs
