#!/bin/sh
# Usage: check-binary.sh BINARY GLIBC
# Fails unless the binary needs that glibc at most, binds lazily and has no library path of its own.
set -eu
export LC_ALL=C
binary=$1 limit=$2

fail() {
  echo "$binary $*" >&2
  exit 1
}

dynamic=$(readelf -W --dynamic "$binary")
newest=$(readelf -W --version-info "$binary" | sed -n 's/.*Name: GLIBC_\([^ ]*\).*/\1/p' | sort -V | tail -n 1)

[ -n "$newest" ] || fail "is not linked to glibc, so it cannot load NVML"
if echo "$dynamic" | grep -Eq 'BIND_NOW|Flags:.* NOW'; then
  fail "binds at start, when NVML's symbols do not exist yet"
fi
if echo "$dynamic" | grep -Eq '\((RPATH|RUNPATH)\)'; then
  fail "has an RPATH"
fi
printf '%s\n' "$newest" "$limit" | sort -V -C || fail "needs glibc $newest, which is newer than $limit"
echo "$binary: glibc $newest, lazy binding, no RPATH"
