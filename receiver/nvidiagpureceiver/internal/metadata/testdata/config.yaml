default:
all_set:
  metrics:
    hw.energy:
      enabled: true
    hw.errors:
      enabled: true
    hw.fan.speed_ratio:
      enabled: true
    hw.gpu.io:
      enabled: true
    hw.gpu.memory.limit:
      enabled: true
    hw.gpu.memory.usage:
      enabled: true
    hw.gpu.memory.utilization:
      enabled: true
    hw.gpu.utilization:
      enabled: true
    hw.network.bandwidth.limit:
      enabled: true
    hw.network.io:
      enabled: true
    hw.network.up:
      enabled: true
    hw.power:
      enabled: true
    hw.status:
      enabled: true
    hw.temperature:
      enabled: true
    hw.temperature.limit:
      enabled: true
    nvidia.gpu.activity:
      enabled: true
    nvidia.gpu.bar1.limit:
      enabled: true
    nvidia.gpu.bar1.usage:
      enabled: true
    nvidia.gpu.busy.time:
      enabled: true
    nvidia.gpu.c2c.errors:
      enabled: true
    nvidia.gpu.clock.event_reasons:
      enabled: true
    nvidia.gpu.clock.frequency:
      enabled: true
    nvidia.gpu.clock.limit:
      enabled: true
    nvidia.gpu.device.count:
      enabled: true
    nvidia.gpu.driver.status:
      enabled: true
    nvidia.gpu.ecc.errors:
      enabled: true
    nvidia.gpu.ecc.lifetime_errors:
      enabled: true
    nvidia.gpu.flop.utilization:
      enabled: true
    nvidia.gpu.health.condition:
      enabled: true
    nvidia.gpu.health.drain:
      enabled: true
    nvidia.gpu.info:
      enabled: true
    nvidia.gpu.memory.bandwidth.utilization:
      enabled: true
    nvidia.gpu.memory.bandwidth.utilization.peak:
      enabled: true
    nvidia.gpu.memory.free:
      enabled: true
    nvidia.gpu.memory.peak:
      enabled: true
    nvidia.gpu.memory.pressure.time:
      enabled: true
    nvidia.gpu.memory.reserved:
      enabled: true
    nvidia.gpu.mig.memory.free:
      enabled: true
    nvidia.gpu.mig.memory.limit:
      enabled: true
    nvidia.gpu.mig.memory.peak:
      enabled: true
    nvidia.gpu.mig.memory.pressure.time:
      enabled: true
    nvidia.gpu.mig.memory.usage:
      enabled: true
    nvidia.gpu.mig.share:
      enabled: true
    nvidia.gpu.nvlink.count:
      enabled: true
    nvidia.gpu.nvlink.errors:
      enabled: true
    nvidia.gpu.nvlink.io:
      enabled: true
    nvidia.gpu.nvlink.link.bit_error_ratio:
      enabled: true
    nvidia.gpu.nvlink.link.errors:
      enabled: true
    nvidia.gpu.nvlink.link.io:
      enabled: true
    nvidia.gpu.nvlink.link.up:
      enabled: true
    nvidia.gpu.nvlink.throughput:
      enabled: true
    nvidia.gpu.nvswitch.errors:
      enabled: true
    nvidia.gpu.pci.device.count:
      enabled: true
    nvidia.gpu.pcie.aer.errors:
      enabled: true
    nvidia.gpu.pcie.errors:
      enabled: true
    nvidia.gpu.pcie.link.generation:
      enabled: true
    nvidia.gpu.pcie.link.width:
      enabled: true
    nvidia.gpu.pcie.path.generation:
      enabled: true
    nvidia.gpu.pcie.path.width:
      enabled: true
    nvidia.gpu.pcie.throughput:
      enabled: true
    nvidia.gpu.performance_state:
      enabled: true
    nvidia.gpu.power.default_limit:
      enabled: true
    nvidia.gpu.power.limit:
      enabled: true
    nvidia.gpu.power.peak:
      enabled: true
    nvidia.gpu.process.count:
      enabled: true
    nvidia.gpu.process.cpu.time:
      enabled: true
    nvidia.gpu.process.host_memory.usage:
      enabled: true
    nvidia.gpu.process.memory.usage:
      enabled: true
    nvidia.gpu.process.utilization:
      enabled: true
    nvidia.gpu.remapped_rows:
      enabled: true
    nvidia.gpu.remapped_rows.failed:
      enabled: true
    nvidia.gpu.retired_pages:
      enabled: true
    nvidia.gpu.sm.occupancy:
      enabled: true
    nvidia.gpu.temperature.margin:
      enabled: true
    nvidia.gpu.throttle.reason.time:
      enabled: true
    nvidia.gpu.throttle.time:
      enabled: true
    nvidia.gpu.unallocated.time:
      enabled: true
    nvidia.gpu.utilization.peak:
      enabled: true
    nvidia.gpu.violation.time:
      enabled: true
    nvidia.gpu.workload.activity.time:
      enabled: true
    nvidia.gpu.workload.allocation:
      enabled: true
    nvidia.gpu.workload.busy.time:
      enabled: true
    nvidia.gpu.workload.compute.limit:
      enabled: true
    nvidia.gpu.workload.energy:
      enabled: true
    nvidia.gpu.workload.finding:
      enabled: true
    nvidia.gpu.workload.flop.utilization:
      enabled: true
    nvidia.gpu.workload.gpu.time:
      enabled: true
    nvidia.gpu.workload.memory.limit:
      enabled: true
    nvidia.gpu.workload.memory.usage:
      enabled: true
    nvidia.gpu.workload.stalled.time:
      enabled: true
    nvidia.gpu.workload.utilization:
      enabled: true
    nvidia.gpu.xid.errors:
      enabled: true
    nvidia.gpu.xid.last:
      enabled: true
    nvidia.gpu.xid.occurrences:
      enabled: true
  events:
    nvidia.gpu.device.change:
      enabled: true
    nvidia.gpu.health.change:
      enabled: true
    nvidia.gpu.health.clear:
      enabled: true
    nvidia.gpu.sxid:
      enabled: true
    nvidia.gpu.workload.end:
      enabled: true
    nvidia.gpu.workload.finding:
      enabled: true
    nvidia.gpu.xid:
      enabled: true
  resource_attributes:
    container.id:
      enabled: true
    container.name:
      enabled: true
    host.name:
      enabled: true
    hw.driver_version:
      enabled: true
    hw.firmware_version:
      enabled: true
    hw.id:
      enabled: true
    hw.model:
      enabled: true
    hw.name:
      enabled: true
    hw.parent:
      enabled: true
    hw.serial_number:
      enabled: true
    hw.vendor:
      enabled: true
    k8s.container.name:
      enabled: true
    k8s.namespace.name:
      enabled: true
    k8s.pod.name:
      enabled: true
    k8s.pod.uid:
      enabled: true
    nvidia.gpu.architecture:
      enabled: true
    nvidia.gpu.index:
      enabled: true
    nvidia.gpu.mig.compute_instance_id:
      enabled: true
    nvidia.gpu.mig.enabled:
      enabled: true
    nvidia.gpu.mig.gpu_instance_id:
      enabled: true
    nvidia.gpu.mig.profile:
      enabled: true
    nvidia.gpu.minor_number:
      enabled: true
    nvidia.gpu.mps.role:
      enabled: true
    nvidia.gpu.pci.bus_id:
      enabled: true
    nvidia.gpu.unified_memory:
      enabled: true
    nvidia.gpu.workload.id:
      enabled: true
    nvidia.gpu.workload.kind:
      enabled: true
    process.command_line:
      enabled: true
    process.creation.time:
      enabled: true
    process.executable.name:
      enabled: true
    process.executable.path:
      enabled: true
    process.owner:
      enabled: true
    process.pid:
      enabled: true
    process.vpid:
      enabled: true
    slurm.account:
      enabled: true
    slurm.job.array_id:
      enabled: true
    slurm.job.id:
      enabled: true
    slurm.job.name:
      enabled: true
    slurm.job.sluid:
      enabled: true
    slurm.partition:
      enabled: true
    systemd.unit.name:
      enabled: true
    user.name:
      enabled: true
none_set:
  metrics:
    hw.energy:
      enabled: false
    hw.errors:
      enabled: false
    hw.fan.speed_ratio:
      enabled: false
    hw.gpu.io:
      enabled: false
    hw.gpu.memory.limit:
      enabled: false
    hw.gpu.memory.usage:
      enabled: false
    hw.gpu.memory.utilization:
      enabled: false
    hw.gpu.utilization:
      enabled: false
    hw.network.bandwidth.limit:
      enabled: false
    hw.network.io:
      enabled: false
    hw.network.up:
      enabled: false
    hw.power:
      enabled: false
    hw.status:
      enabled: false
    hw.temperature:
      enabled: false
    hw.temperature.limit:
      enabled: false
    nvidia.gpu.activity:
      enabled: false
    nvidia.gpu.bar1.limit:
      enabled: false
    nvidia.gpu.bar1.usage:
      enabled: false
    nvidia.gpu.busy.time:
      enabled: false
    nvidia.gpu.c2c.errors:
      enabled: false
    nvidia.gpu.clock.event_reasons:
      enabled: false
    nvidia.gpu.clock.frequency:
      enabled: false
    nvidia.gpu.clock.limit:
      enabled: false
    nvidia.gpu.device.count:
      enabled: false
    nvidia.gpu.driver.status:
      enabled: false
    nvidia.gpu.ecc.errors:
      enabled: false
    nvidia.gpu.ecc.lifetime_errors:
      enabled: false
    nvidia.gpu.flop.utilization:
      enabled: false
    nvidia.gpu.health.condition:
      enabled: false
    nvidia.gpu.health.drain:
      enabled: false
    nvidia.gpu.info:
      enabled: false
    nvidia.gpu.memory.bandwidth.utilization:
      enabled: false
    nvidia.gpu.memory.bandwidth.utilization.peak:
      enabled: false
    nvidia.gpu.memory.free:
      enabled: false
    nvidia.gpu.memory.peak:
      enabled: false
    nvidia.gpu.memory.pressure.time:
      enabled: false
    nvidia.gpu.memory.reserved:
      enabled: false
    nvidia.gpu.mig.memory.free:
      enabled: false
    nvidia.gpu.mig.memory.limit:
      enabled: false
    nvidia.gpu.mig.memory.peak:
      enabled: false
    nvidia.gpu.mig.memory.pressure.time:
      enabled: false
    nvidia.gpu.mig.memory.usage:
      enabled: false
    nvidia.gpu.mig.share:
      enabled: false
    nvidia.gpu.nvlink.count:
      enabled: false
    nvidia.gpu.nvlink.errors:
      enabled: false
    nvidia.gpu.nvlink.io:
      enabled: false
    nvidia.gpu.nvlink.link.bit_error_ratio:
      enabled: false
    nvidia.gpu.nvlink.link.errors:
      enabled: false
    nvidia.gpu.nvlink.link.io:
      enabled: false
    nvidia.gpu.nvlink.link.up:
      enabled: false
    nvidia.gpu.nvlink.throughput:
      enabled: false
    nvidia.gpu.nvswitch.errors:
      enabled: false
    nvidia.gpu.pci.device.count:
      enabled: false
    nvidia.gpu.pcie.aer.errors:
      enabled: false
    nvidia.gpu.pcie.errors:
      enabled: false
    nvidia.gpu.pcie.link.generation:
      enabled: false
    nvidia.gpu.pcie.link.width:
      enabled: false
    nvidia.gpu.pcie.path.generation:
      enabled: false
    nvidia.gpu.pcie.path.width:
      enabled: false
    nvidia.gpu.pcie.throughput:
      enabled: false
    nvidia.gpu.performance_state:
      enabled: false
    nvidia.gpu.power.default_limit:
      enabled: false
    nvidia.gpu.power.limit:
      enabled: false
    nvidia.gpu.power.peak:
      enabled: false
    nvidia.gpu.process.count:
      enabled: false
    nvidia.gpu.process.cpu.time:
      enabled: false
    nvidia.gpu.process.host_memory.usage:
      enabled: false
    nvidia.gpu.process.memory.usage:
      enabled: false
    nvidia.gpu.process.utilization:
      enabled: false
    nvidia.gpu.remapped_rows:
      enabled: false
    nvidia.gpu.remapped_rows.failed:
      enabled: false
    nvidia.gpu.retired_pages:
      enabled: false
    nvidia.gpu.sm.occupancy:
      enabled: false
    nvidia.gpu.temperature.margin:
      enabled: false
    nvidia.gpu.throttle.reason.time:
      enabled: false
    nvidia.gpu.throttle.time:
      enabled: false
    nvidia.gpu.unallocated.time:
      enabled: false
    nvidia.gpu.utilization.peak:
      enabled: false
    nvidia.gpu.violation.time:
      enabled: false
    nvidia.gpu.workload.activity.time:
      enabled: false
    nvidia.gpu.workload.allocation:
      enabled: false
    nvidia.gpu.workload.busy.time:
      enabled: false
    nvidia.gpu.workload.compute.limit:
      enabled: false
    nvidia.gpu.workload.energy:
      enabled: false
    nvidia.gpu.workload.finding:
      enabled: false
    nvidia.gpu.workload.flop.utilization:
      enabled: false
    nvidia.gpu.workload.gpu.time:
      enabled: false
    nvidia.gpu.workload.memory.limit:
      enabled: false
    nvidia.gpu.workload.memory.usage:
      enabled: false
    nvidia.gpu.workload.stalled.time:
      enabled: false
    nvidia.gpu.workload.utilization:
      enabled: false
    nvidia.gpu.xid.errors:
      enabled: false
    nvidia.gpu.xid.last:
      enabled: false
    nvidia.gpu.xid.occurrences:
      enabled: false
  events:
    nvidia.gpu.device.change:
      enabled: false
    nvidia.gpu.health.change:
      enabled: false
    nvidia.gpu.health.clear:
      enabled: false
    nvidia.gpu.sxid:
      enabled: false
    nvidia.gpu.workload.end:
      enabled: false
    nvidia.gpu.workload.finding:
      enabled: false
    nvidia.gpu.xid:
      enabled: false
  resource_attributes:
    container.id:
      enabled: false
    container.name:
      enabled: false
    host.name:
      enabled: false
    hw.driver_version:
      enabled: false
    hw.firmware_version:
      enabled: false
    hw.id:
      enabled: false
    hw.model:
      enabled: false
    hw.name:
      enabled: false
    hw.parent:
      enabled: false
    hw.serial_number:
      enabled: false
    hw.vendor:
      enabled: false
    k8s.container.name:
      enabled: false
    k8s.namespace.name:
      enabled: false
    k8s.pod.name:
      enabled: false
    k8s.pod.uid:
      enabled: false
    nvidia.gpu.architecture:
      enabled: false
    nvidia.gpu.index:
      enabled: false
    nvidia.gpu.mig.compute_instance_id:
      enabled: false
    nvidia.gpu.mig.enabled:
      enabled: false
    nvidia.gpu.mig.gpu_instance_id:
      enabled: false
    nvidia.gpu.mig.profile:
      enabled: false
    nvidia.gpu.minor_number:
      enabled: false
    nvidia.gpu.mps.role:
      enabled: false
    nvidia.gpu.pci.bus_id:
      enabled: false
    nvidia.gpu.unified_memory:
      enabled: false
    nvidia.gpu.workload.id:
      enabled: false
    nvidia.gpu.workload.kind:
      enabled: false
    process.command_line:
      enabled: false
    process.creation.time:
      enabled: false
    process.executable.name:
      enabled: false
    process.executable.path:
      enabled: false
    process.owner:
      enabled: false
    process.pid:
      enabled: false
    process.vpid:
      enabled: false
    slurm.account:
      enabled: false
    slurm.job.array_id:
      enabled: false
    slurm.job.id:
      enabled: false
    slurm.job.name:
      enabled: false
    slurm.job.sluid:
      enabled: false
    slurm.partition:
      enabled: false
    systemd.unit.name:
      enabled: false
    user.name:
      enabled: false
filter_set_include:
  resource_attributes:
    container.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    container.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    host.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.driver_version:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.firmware_version:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.model:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.parent:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.serial_number:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    hw.vendor:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.container.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.namespace.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.pod.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.pod.uid:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.architecture:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.index:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.mig.compute_instance_id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.mig.enabled:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.mig.gpu_instance_id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.mig.profile:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.minor_number:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.mps.role:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.pci.bus_id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.unified_memory:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.workload.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    nvidia.gpu.workload.kind:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    process.command_line:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    process.creation.time:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    process.executable.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    process.executable.path:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    process.owner:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    process.pid:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    process.vpid:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.account:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.array_id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.sluid:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.partition:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    systemd.unit.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    user.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
filter_set_exclude:
  resource_attributes:
    container.id:
      enabled: true
      metrics_exclude:
        - strict: "container.id-val"
      events_exclude:
        - strict: "container.id-val"
    container.name:
      enabled: true
      metrics_exclude:
        - strict: "container.name-val"
      events_exclude:
        - strict: "container.name-val"
    host.name:
      enabled: true
      metrics_exclude:
        - strict: "host.name-val"
      events_exclude:
        - strict: "host.name-val"
    hw.driver_version:
      enabled: true
      metrics_exclude:
        - strict: "hw.driver_version-val"
      events_exclude:
        - strict: "hw.driver_version-val"
    hw.firmware_version:
      enabled: true
      metrics_exclude:
        - strict: "hw.firmware_version-val"
      events_exclude:
        - strict: "hw.firmware_version-val"
    hw.id:
      enabled: true
      metrics_exclude:
        - strict: "hw.id-val"
      events_exclude:
        - strict: "hw.id-val"
    hw.model:
      enabled: true
      metrics_exclude:
        - strict: "hw.model-val"
      events_exclude:
        - strict: "hw.model-val"
    hw.name:
      enabled: true
      metrics_exclude:
        - strict: "hw.name-val"
      events_exclude:
        - strict: "hw.name-val"
    hw.parent:
      enabled: true
      metrics_exclude:
        - strict: "hw.parent-val"
      events_exclude:
        - strict: "hw.parent-val"
    hw.serial_number:
      enabled: true
      metrics_exclude:
        - strict: "hw.serial_number-val"
      events_exclude:
        - strict: "hw.serial_number-val"
    hw.vendor:
      enabled: true
      metrics_exclude:
        - strict: "hw.vendor-val"
      events_exclude:
        - strict: "hw.vendor-val"
    k8s.container.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.container.name-val"
      events_exclude:
        - strict: "k8s.container.name-val"
    k8s.namespace.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.namespace.name-val"
      events_exclude:
        - strict: "k8s.namespace.name-val"
    k8s.pod.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.pod.name-val"
      events_exclude:
        - strict: "k8s.pod.name-val"
    k8s.pod.uid:
      enabled: true
      metrics_exclude:
        - strict: "k8s.pod.uid-val"
      events_exclude:
        - strict: "k8s.pod.uid-val"
    nvidia.gpu.architecture:
      enabled: true
      metrics_exclude:
        - strict: "nvidia.gpu.architecture-val"
      events_exclude:
        - strict: "nvidia.gpu.architecture-val"
    nvidia.gpu.index:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    nvidia.gpu.mig.compute_instance_id:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    nvidia.gpu.mig.enabled:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    nvidia.gpu.mig.gpu_instance_id:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    nvidia.gpu.mig.profile:
      enabled: true
      metrics_exclude:
        - strict: "nvidia.gpu.mig.profile-val"
      events_exclude:
        - strict: "nvidia.gpu.mig.profile-val"
    nvidia.gpu.minor_number:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    nvidia.gpu.mps.role:
      enabled: true
      metrics_exclude:
        - strict: "nvidia.gpu.mps.role-val"
      events_exclude:
        - strict: "nvidia.gpu.mps.role-val"
    nvidia.gpu.pci.bus_id:
      enabled: true
      metrics_exclude:
        - strict: "nvidia.gpu.pci.bus_id-val"
      events_exclude:
        - strict: "nvidia.gpu.pci.bus_id-val"
    nvidia.gpu.unified_memory:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    nvidia.gpu.workload.id:
      enabled: true
      metrics_exclude:
        - strict: "nvidia.gpu.workload.id-val"
      events_exclude:
        - strict: "nvidia.gpu.workload.id-val"
    nvidia.gpu.workload.kind:
      enabled: true
      metrics_exclude:
        - strict: "nvidia.gpu.workload.kind-val"
      events_exclude:
        - strict: "nvidia.gpu.workload.kind-val"
    process.command_line:
      enabled: true
      metrics_exclude:
        - strict: "process.command_line-val"
      events_exclude:
        - strict: "process.command_line-val"
    process.creation.time:
      enabled: true
      metrics_exclude:
        - strict: "process.creation.time-val"
      events_exclude:
        - strict: "process.creation.time-val"
    process.executable.name:
      enabled: true
      metrics_exclude:
        - strict: "process.executable.name-val"
      events_exclude:
        - strict: "process.executable.name-val"
    process.executable.path:
      enabled: true
      metrics_exclude:
        - strict: "process.executable.path-val"
      events_exclude:
        - strict: "process.executable.path-val"
    process.owner:
      enabled: true
      metrics_exclude:
        - strict: "process.owner-val"
      events_exclude:
        - strict: "process.owner-val"
    process.pid:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    process.vpid:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
      events_exclude:
        - regexp: ".*"
    slurm.account:
      enabled: true
      metrics_exclude:
        - strict: "slurm.account-val"
      events_exclude:
        - strict: "slurm.account-val"
    slurm.job.array_id:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.array_id-val"
      events_exclude:
        - strict: "slurm.job.array_id-val"
    slurm.job.id:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.id-val"
      events_exclude:
        - strict: "slurm.job.id-val"
    slurm.job.name:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.name-val"
      events_exclude:
        - strict: "slurm.job.name-val"
    slurm.job.sluid:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.sluid-val"
      events_exclude:
        - strict: "slurm.job.sluid-val"
    slurm.partition:
      enabled: true
      metrics_exclude:
        - strict: "slurm.partition-val"
      events_exclude:
        - strict: "slurm.partition-val"
    systemd.unit.name:
      enabled: true
      metrics_exclude:
        - strict: "systemd.unit.name-val"
      events_exclude:
        - strict: "systemd.unit.name-val"
    user.name:
      enabled: true
      metrics_exclude:
        - strict: "user.name-val"
      events_exclude:
        - strict: "user.name-val"
