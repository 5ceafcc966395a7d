#!/bin/sh
# Packs otelcol-gpu and gpuwatch from the directory BINARIES. Run it in the repository's root.
set -eu
[ $# -ge 5 ] || { echo "usage: $0 VERSION ARCH BINARIES OUT_DIR tar|deb|rpm..." >&2; exit 2; }
export VERSION="$1" ARCH="$2" BINARIES="$3"
out=$4
shift 4

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$out"

archive() {
  name=otelcol-gpu_${VERSION}_linux_$ARCH
  install -d -m 755 "$stage/$name"
  install -m 755 "$BINARIES/otelcol-gpu" "$BINARIES/gpuwatch" "$stage/$name"
  install -m 644 LICENSE deploy/*.yaml deploy/package/otelcol-gpu.service deploy/package/otelcol-gpu.env "$stage/$name"
  install -D -m 644 -t "$stage/$name/add-ons" deploy/package/add-ons/*.conf
  install -D -m 755 -t "$stage/$name/slurm" deploy/slurm/health-check
  install -D -m 644 -t "$stage/$name/npd" deploy/npd/gpuwatch.json
  tar -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
}

for format; do
  case $format in
  tar) archive ;;
  *) build/tools/nfpm package --config deploy/package/nfpm.yaml --packager "$format" --target "$out" ;;
  esac
done
