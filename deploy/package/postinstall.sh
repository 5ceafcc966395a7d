#!/bin/sh
set -e

getent group otelcol-gpu >/dev/null || groupadd --system otelcol-gpu
getent passwd otelcol-gpu >/dev/null ||
  useradd --system --gid otelcol-gpu --no-create-home --home-dir /var/lib/otelcol-gpu --shell /usr/sbin/nologin otelcol-gpu

# A first installation starts nothing. An upgrade restarts a service that runs.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  systemctl try-restart otelcol-gpu.service || true
fi
