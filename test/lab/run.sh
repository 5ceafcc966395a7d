#!/bin/sh
# Usage: run.sh PART...
# Runs each part in a guest of its own, which sees the repository at /lab. Run it there, after make lab has built the rest.
set -eu
lab=build/lab failed=

for part; do
  grep -qi "^func Test$part(t " test/lab/*_test.go || { echo "The lab has no part $part: see docs/lab.md." >&2; exit 2; }
done

for part; do
  results=$lab/results/$part began=$(date +%s)
  rm -rf "$results"
  mkdir -p "$results"
  cat >"$results/command" <<END
/lab/$lab/lab.test -test.v -test.timeout=15m -test.run='(?i)^Test$part\$' && touch /results/passed
journalctl --no-pager --output=short-monotonic >/results/journal
END
  timeout --foreground 20m qemu-system-x86_64 -accel tcg,thread=multi -cpu max -smp 2 -m 4G \
    -nodefaults -nic none -display none -device virtio-rng-pci \
    -serial "file:$results/console" -chardev stdio,id=tests,signal=on -serial chardev:tests \
    -kernel $lab/vmlinuz -initrd $lab/initrd -drive file=$lab/disk,format=raw,if=virtio,snapshot=on \
    -append 'root=/dev/vda rw console=ttyS0 quiet loglevel=1 mitigations=off printk.devkmsg=on otelcol-gpu.lab' \
    -virtfs local,path=.,mount_tag=lab,security_model=none,readonly=on,multidevs=remap \
    -virtfs "local,path=$results,mount_tag=results,security_model=none" </dev/null || true
  [ -e "$results/passed" ] || failed="$failed $part"
  echo "$part took $(($(date +%s) - began)) s. Its journal and console are in $results."
done

[ -z "$failed" ] || { echo "Failed:$failed" >&2; exit 1; }
