#!/bin/sh
set -e

if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi

# Only dpkg purges. A plain removal keeps the state, the queue and their owner.
if [ "$1" = purge ]; then
  rm -rf /var/lib/otelcol-gpu
  if getent passwd otelcol-gpu >/dev/null; then userdel otelcol-gpu || true; fi
  if getent group otelcol-gpu >/dev/null; then groupdel otelcol-gpu || true; fi
fi
