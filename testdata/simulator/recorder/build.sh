#!/bin/sh
# Builds the recorder into OUT_DIR/libnvml-recorder.so.
set -eu
[ $# -eq 1 ] || { echo "usage: $0 OUT_DIR" >&2; exit 2; }

src=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
# It has no soname, so that the loader never takes it for the library that it forwards to.
gcc -std=gnu11 -O2 -Wall -Wextra -Werror -fPIC -shared -pthread -fvisibility=hidden -I"$("$src/../header.sh")" \
	"$src"/*.c "$src/../signature.c" -ldl -Wl,-z,nodelete -o "$1/libnvml-recorder.so"
