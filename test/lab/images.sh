#!/bin/sh
# Usage: images.sh VERSION DIR
# Writes DIR/image.tar, the Dockerfile's last stage around bin/, and DIR/sleep.tar, which only sleeps. Nothing is pulled:
# DIR/base.tar is their base. Run it as root, in the repository's root.
set -eu
version=$1 out=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@" >/dev/null; }
rm -f "$out/image.tar" "$out/sleep.tar"

base=docker.io/library/debian:bookworm-slim
buildah from --name base scratch
buildah add base "$out/base.tar" /
buildah config --env PATH=/usr/bin:/bin --cmd 'sleep infinity' base
buildah commit --quiet base $base
buildah push --quiet $base "docker-archive:$out/sleep.tar:sleep:lab"

# This directory stands for the stage that compiles.
install -D -t "$work/build/src/bin" bin/otelcol-gpu bin/gpuwatch
install -D -m 644 -t "$work/build/etc/ssl/certs" /etc/ssl/certs/ca-certificates.crt
buildah build --quiet --pull-never --isolation chroot --build-context "build=$work/build" --tag otelcol-gpu .
buildah push --quiet otelcol-gpu "docker-archive:$out/image.tar:otelcol-gpu:$version"
