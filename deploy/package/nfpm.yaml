# pack.sh sets the variables. Paths are relative to the repository's root.
name: otelcol-gpu
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: The otelcol-gpu maintainers
license: Apache-2.0
description: |-
  OpenTelemetry Collector for NVIDIA GPUs
  Reports GPUs, their health and the workloads on them. Includes the terminal view gpuwatch.

contents:
  - {src: "${BINARIES}/otelcol-gpu", dst: /usr/bin/otelcol-gpu, expand: true, file_info: {mode: 0755}}
  - {src: "${BINARIES}/gpuwatch", dst: /usr/bin/gpuwatch, expand: true, file_info: {mode: 0755}}
  - {dst: /etc/otelcol-gpu, type: dir, file_info: {mode: 0755}}
  - {src: deploy/*.yaml, dst: /etc/otelcol-gpu/, type: config|noreplace, file_info: {mode: 0644}}
  # It may come to hold a backend's credentials, and systemd reads it as root.
  - {src: deploy/package/otelcol-gpu.env, dst: /etc/otelcol-gpu/otelcol-gpu.env, type: config|noreplace, file_info: {mode: 0600}}
  - {src: deploy/package/otelcol-gpu.service, dst: /usr/lib/systemd/system/otelcol-gpu.service, file_info: {mode: 0644}}
  - {dst: /usr/share/otelcol-gpu, type: dir, file_info: {mode: 0755}}
  - {dst: /usr/share/otelcol-gpu/add-ons, type: dir, file_info: {mode: 0755}}
  - {src: deploy/package/add-ons/*.conf, dst: /usr/share/otelcol-gpu/add-ons/, file_info: {mode: 0644}}
  - {dst: /usr/share/otelcol-gpu/slurm, type: dir, file_info: {mode: 0755}}
  - {src: deploy/slurm/health-check, dst: /usr/share/otelcol-gpu/slurm/health-check, file_info: {mode: 0755}}
  - {dst: /usr/share/otelcol-gpu/npd, type: dir, file_info: {mode: 0755}}
  - {src: deploy/npd/gpuwatch.json, dst: /usr/share/otelcol-gpu/npd/gpuwatch.json, file_info: {mode: 0644}}
  - {src: LICENSE, dst: /usr/share/doc/otelcol-gpu/copyright, packager: deb, file_info: {mode: 0644}}
  - {src: LICENSE, dst: /usr/share/licenses/otelcol-gpu/LICENSE, packager: rpm, type: license, file_info: {mode: 0644}}

scripts:
  postinstall: deploy/package/postinstall.sh
  preremove: deploy/package/preremove.sh
  postremove: deploy/package/postremove.sh

rpm:
  buildhost: localhost

overrides:
  deb:
    depends: [libc6 (>= 2.28), passwd]
  rpm:
    depends: [glibc >= 2.28, /usr/sbin/useradd]
