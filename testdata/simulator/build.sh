#!/bin/sh
# Builds the simulated driver into OUT_DIR/libnvidia-ml.so.1. OMIT_FILE lists symbols, one a line, not to export.
set -eu
[ $# -eq 1 ] || [ $# -eq 2 ] || { echo "usage: $0 OUT_DIR [OMIT_FILE]" >&2; exit 2; }

src=$(cd "$(dirname "$0")" && pwd)
header=$("$src/header.sh")

mkdir -p "$1"
tmp=$(mktemp -d "$1/.build.XXXXXX")
trap 'rm -rf "$tmp"' EXIT

sed -n 's/^nvmlReturn_t \(nvml[A-Za-z0-9_]*\)(.*/"\1",/p' "$src"/*.c | LC_ALL=C sort >"$tmp/functions.inc"
{
	echo '{ global: nvml*; local: *;'
	[ $# -eq 1 ] || sed -n 's/^\(nvml[A-Za-z0-9_]*\).*/\1;/p' "$2"
	echo '};'
} >"$tmp/exports"

# nodelete: like the real library, it stays mapped once loaded, so a hung call never loses its code.
gcc -std=gnu11 -O2 -Wall -Wextra -Werror -fPIC -shared -pthread -I"$header" -I"$tmp" "$src"/*.c -lm \
	-Wl,-soname,libnvidia-ml.so.1,--version-script="$tmp/exports",-Bsymbolic,-z,nodelete -o "$tmp/library"
mv "$tmp/library" "$1/libnvidia-ml.so.1"
