#!/bin/sh
# Usage: build.sh OUT_DIR
# Builds the guest's disk, kernel and initrd. Run it as root.
set -eu
umask 022
here=$(dirname "$0") out=$1
root=$(mktemp -d "$out/root.XXXXXX")
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

mmdebstrap --quiet --variant=minbase --include="$(grep -v '^#' "$here/packages" | xargs)" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook="cp -R $here/files/. \"\$1\"" --customize-hook="chroot \"\$1\" sh -eu < $here/configure.sh" \
  trixie "$root"

install -m 644 "$root"/boot/vmlinuz-* "$out/vmlinuz"
install -m 644 "$root"/boot/initrd.img-* "$out/initrd"
rm -f "$out/disk"
mke2fs -q -t ext4 -d "$root" "$out/disk" 8G
