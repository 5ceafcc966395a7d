type: nvidia_gpu
display_name: NVIDIA GPU Receiver
description: Reports what each NVIDIA GPU and MIG device is doing, who uses it and whether it is healthy, from NVML.
scope_name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver

status:
  class: receiver
  disable_codecov_badge: true
  stability:
    alpha: [logs, metrics]
  unsupported_platforms: [darwin, windows]

tests:
  config:
    state_directory: ""

resource_attributes:
  container.id:
    description: The id of the process's container, or of a workload of kind container.
    type: string
    enabled: true
  container.name:
    description: The name of a container that is not a pod's, where the node can tell.
    type: string
    enabled: true
  host.name:
    description: The name of the host.
    type: string
    enabled: true
  hw.driver_version:
    description: The version of the kernel driver.
    type: string
    enabled: true
  hw.firmware_version:
    description: The VBIOS version.
    type: string
    enabled: true
  hw.id:
    description: The UUID of the GPU or MIG device. It is index-N or pci-BUSID for a GPU that has never given its UUID, and UUID@BUSID where two GPUs give the same. For a network port it is the adapter and the port, such as mlx5_0:1.
    type: string
    enabled: true
  hw.model:
    description: The name of the GPU, for a MIG device too.
    type: string
    enabled: true
  hw.name:
    description: NVML's name for the GPU or MIG device.
    type: string
    enabled: true
  hw.parent:
    description: The hw.id of the GPU that a MIG device is part of.
    type: string
    enabled: true
  hw.serial_number:
    description: The board's serial number. GPUs on one board share it.
    type: string
    enabled: false
  hw.vendor:
    description: NVIDIA. A network port has none.
    type: string
    enabled: true
  k8s.container.name:
    description: The container's name in its pod.
    type: string
    enabled: true
  k8s.namespace.name:
    description: The pod's namespace.
    type: string
    enabled: true
  k8s.pod.name:
    description: The pod's name.
    type: string
    enabled: true
  k8s.pod.uid:
    description: The pod's UID.
    type: string
    enabled: true
  nvidia.gpu.architecture:
    description: The architecture, such as ampere or hopper.
    type: string
    enabled: true
  nvidia.gpu.index:
    description: The GPU's index as nvidia-smi shows it. It can change at a reboot.
    type: int
    enabled: true
  nvidia.gpu.mig.compute_instance_id:
    description: The id of the MIG device's compute instance.
    type: int
    enabled: true
  nvidia.gpu.mig.enabled:
    description: True on a GPU in MIG mode, and absent elsewhere.
    type: bool
    enabled: true
  nvidia.gpu.mig.gpu_instance_id:
    description: The id of the MIG device's GPU instance.
    type: int
    enabled: true
  nvidia.gpu.mig.profile:
    description: The MIG profile, such as 3g.40gb.
    type: string
    enabled: true
  nvidia.gpu.minor_number:
    description: The N of /dev/nvidiaN.
    type: int
    enabled: true
  nvidia.gpu.mps.role:
    description: server or client, for a process that takes part in MPS.
    type: string
    enabled: true
  nvidia.gpu.pci.bus_id:
    description: The PCI address as nvidia-smi prints it.
    type: string
    enabled: true
  nvidia.gpu.unified_memory:
    description: True on a part that shares the host's memory, and absent elsewhere.
    type: bool
    enabled: true
  nvidia.gpu.workload.id:
    description: "The workload: namespace/pod/container, a container id, a job id, a unit, a user's name, or the kind again."
    type: string
    enabled: true
  nvidia.gpu.workload.kind:
    description: "The kind of workload: pod, container, slurm_job, pbs_job, lsf_job, nomad_task, service, user, unknown or unattributed."
    type: string
    enabled: true
  process.command_line:
    description: The command line, cut at 4096 bytes. It may hold secrets.
    type: string
    enabled: false
  process.creation.time:
    description: When the process started, in ISO 8601.
    type: string
    enabled: true
  process.executable.name:
    description: The base name of the process's executable.
    type: string
    enabled: true
  process.executable.path:
    description: The path of the executable, as the process sees it.
    type: string
    enabled: true
  process.owner:
    description: The name of the process's real user on the host, or the user id where it has no name.
    type: string
    enabled: true
  process.pid:
    description: The process id as the driver gives it.
    type: int
    enabled: true
  process.vpid:
    description: The process id inside its container. Absent for a process in the host's PID namespace.
    type: int
    enabled: true
  slurm.account:
    description: The account that the Slurm job is charged to.
    type: string
    enabled: true
  slurm.job.array_id:
    description: For a task of a Slurm array, the array and the task, as in 3_1.
    type: string
    enabled: true
  slurm.job.id:
    description: The Slurm job id, or the SLUID where the id cannot be read.
    type: string
    enabled: true
  slurm.job.name:
    description: The name that its owner gave the Slurm job.
    type: string
    enabled: true
  slurm.job.sluid:
    description: The job's SLUID, from Slurm 26.05 on.
    type: string
    enabled: true
  slurm.partition:
    description: The Slurm job's partition.
    type: string
    enabled: true
  systemd.unit.name:
    description: The system service.
    type: string
    enabled: true
  user.name:
    description: The user of a job, a service, a rootless container or a user workload.
    type: string
    enabled: true

attributes:
  activity_part:
    name_override: nvidia.gpu.workload.activity
    description: "What the time is of: all in which the activity was measured, or its part with the SMs or the tensor cores active. flop is the last, weighted by the clock."
    type: string
    enum: [measured, sm, tensor, flop]
    requirement_level: required
  aer_error:
    name_override: error.type
    description: The severity that the kernel gave the error.
    type: string
    enum: [correctable, non_fatal, fatal]
    requirement_level: required
  bit_error:
    name_override: error.type
    description: Which errors the ratio counts. effective is those that forward error correction leaves, and symbol those that a retry leaves too.
    type: string
    enum: [effective, symbol]
    requirement_level: required
  c2c_error:
    name_override: error.type
    description: The kind of error of a chip-to-chip link.
    type: string
    enum: [crc, replay, replay_back_to_back]
    requirement_level: required
  cleared_by:
    name_override: user.name
    description: The user who cleared the faults.
    type: string
    requirement_level: required
  cleared_conditions:
    name_override: nvidia.gpu.health.conditions
    description: The conditions that were cleared.
    type: slice
    requirement_level: required
  container.name:
    description: The name of a container that is not a pod's, where the node can tell.
    type: string
    requirement_level: conditionally_required
  dependent_gpus:
    name_override: nvidia.gpu.ids
    description: The hw.id of the GPUs that are known to depend on the switch or its port.
    type: slice
    requirement_level: required
  ecc_error:
    name_override: error.type
    description: Whether the error was corrected.
    type: string
    enum: [corrected, uncorrected]
    requirement_level: required
  event_bound:
    name_override: nvidia.gpu.workload.bound
    description: "What bounded the workload for most of its time: compute, memory_bandwidth, input or waiting."
    type: string
    requirement_level: conditionally_required
  event_busy_time:
    name_override: nvidia.gpu.workload.busy.time
    description: GPU-seconds of work.
    type: double
    requirement_level: conditionally_required
  event_duration:
    name_override: nvidia.gpu.workload.duration
    description: Seconds for which the workload held a GPU.
    type: double
    requirement_level: required
  event_energy:
    name_override: nvidia.gpu.workload.energy
    description: Energy in joules.
    type: double
    requirement_level: conditionally_required
  event_flop_utilization:
    name_override: nvidia.gpu.workload.flop.utilization
    description: The mean FLOP utilization.
    type: double
    requirement_level: conditionally_required
  event_gpu_time:
    name_override: nvidia.gpu.workload.gpu.time
    description: GPU-seconds held.
    type: double
    requirement_level: conditionally_required
  event_memory_peak:
    name_override: nvidia.gpu.workload.memory.peak
    description: The most GPU memory held at a collection, over all devices, in bytes.
    type: int
    requirement_level: conditionally_required
  event_sm_utilization:
    name_override: nvidia.gpu.workload.sm.utilization
    description: The mean activity of the SMs.
    type: double
    requirement_level: conditionally_required
  event_stalled_time:
    name_override: nvidia.gpu.workload.stalled.time
    description: GPU-seconds spent stalled.
    type: double
    requirement_level: conditionally_required
  event_tensor_utilization:
    name_override: nvidia.gpu.workload.tensor.utilization
    description: The mean activity of the tensor cores.
    type: double
    requirement_level: conditionally_required
  finding_device:
    name_override: hw.id
    description: The GPU or MIG device that the finding points to, if one stands out.
    type: string
    requirement_level: conditionally_required
  host.name:
    description: The name of the host.
    type: string
    requirement_level: required
  hw.driver_version:
    description: The version of the kernel driver.
    type: string
    requirement_level: conditionally_required
  hw.firmware_version:
    description: The VBIOS version.
    type: string
    requirement_level: conditionally_required
  hw.gpu.task:
    description: The kind of work.
    type: string
    enum: [general, encoder, decoder, jpeg, ofa]
    requirement_level: required
  hw.id:
    description: The UUID of the GPU or MIG device. It is index-N or pci-BUSID for a GPU that has never given its UUID, and UUID@BUSID where two GPUs give the same. For a network port it is the adapter and the port, such as mlx5_0:1.
    type: string
    requirement_level: required
  hw.limit_type:
    description: "What happens at the limit: the GPU slows down (high.degraded) or shuts down (high.critical)."
    type: string
    enum: [high.degraded, high.critical]
    requirement_level: required
  hw.model:
    description: The name of the GPU, for a MIG device too.
    type: string
    requirement_level: conditionally_required
  hw.name:
    description: NVML's name for the GPU or MIG device.
    type: string
    requirement_level: conditionally_required
  hw.parent:
    description: The hw.id of the GPU that a MIG device is part of.
    type: string
    requirement_level: conditionally_required
  hw.sensor_location:
    description: "The sensor: gpu or memory for a temperature, and fan0, fan1 and so on for a fan."
    type: string
    requirement_level: required
  hw.state:
    description: The verdict.
    type: string
    enum: [ok, degraded, failed, predicted_failure]
    requirement_level: required
  hw.type:
    description: The kind of hardware.
    type: string
    enum: [gpu, network]
    requirement_level: required
  hw.vendor:
    description: NVIDIA. A network port has none.
    type: string
    requirement_level: conditionally_required
  hw_error:
    name_override: error.type
    description: For a GPU, corrected or uncorrected. For a port, the name of its counter in sysfs.
    type: string
    requirement_level: required
  k8s.container.name:
    description: The container's name in its pod.
    type: string
    requirement_level: conditionally_required
  k8s.namespace.name:
    description: The pod's namespace.
    type: string
    requirement_level: conditionally_required
  k8s.pod.name:
    description: The pod's name.
    type: string
    requirement_level: conditionally_required
  log.record.uid:
    description: The same whenever this event is sent again, and that of no other. A backend can drop a repeat by it.
    type: string
    requirement_level: conditionally_required
  nearest_gpus:
    name_override: nvidia.gpu.ids
    description: For a network port, the hw.id of the GPUs that are nearest to it over PCIe.
    type: slice
    requirement_level: conditionally_required
  network.io.direction:
    description: The direction, seen from the device.
    type: string
    enum: [transmit, receive]
    requirement_level: required
  nvidia.gpu.action:
    description: What to do. docs/health.md lists the actions.
    type: string
    requirement_level: required
  nvidia.gpu.architecture:
    description: The architecture, such as ampere or hopper.
    type: string
    requirement_level: conditionally_required
  nvidia.gpu.clock.domain:
    description: The clock.
    type: string
    enum: [graphics, sm, memory, video]
    requirement_level: required
  nvidia.gpu.condition:
    description: What is wrong. docs/health.md lists the conditions.
    type: string
    requirement_level: required
  nvidia.gpu.device.change:
    description: Whether the device came or went.
    type: string
    enum: [added, removed]
    requirement_level: required
  nvidia.gpu.device.first_seen:
    description: Since when the receiver has seen the device, in ISO 8601.
    type: string
    requirement_level: required
  nvidia.gpu.driver.state:
    description: The state of the driver.
    type: string
    enum: [ok, no_library, not_loaded, version_mismatch, no_permission, unresponsive, released, error]
    requirement_level: required
  nvidia.gpu.ecc.location:
    description: Where the error was. A GPU reports sram (Turing on) or the two caches, never both.
    type: string
    enum: [l1_cache, l2_cache, dram, sram]
    requirement_level: required
  nvidia.gpu.engine:
    description: "The part of the GPU: any graphics or compute work, the SMs, one of their pipes, or the memory interface."
    type: string
    enum: [graphics, sm, tensor, fp64, fp32, fp16, integer, dram]
    requirement_level: required
  nvidia.gpu.finding:
    description: What has been found of the workload.
    type: string
    enum: [stalled, straggler, idle]
    requirement_level: required
  nvidia.gpu.finding.cause:
    description: The likely cause.
    type: string
    enum: [unknown, gpu_fault, link_fault, xid, process_gone, no_kernel, lone_kernel, heat, hardware_slowdown, power_limit, user_clocks, weak_link, shared, no_work, unused_gpu]
    requirement_level: required
  nvidia.gpu.finding.ended:
    description: True if the finding no longer holds.
    type: bool
    requirement_level: required
  nvidia.gpu.finding.since:
    description: When the pattern began, in ISO 8601.
    type: string
    requirement_level: required
  nvidia.gpu.health.conditions:
    description: The conditions that hold.
    type: slice
    requirement_level: required
  nvidia.gpu.health.previous_state:
    description: The verdict before. Absent for the first.
    type: string
    requirement_level: conditionally_required
  nvidia.gpu.index:
    description: The GPU's index as nvidia-smi shows it. It can change at a reboot.
    type: int
    requirement_level: conditionally_required
  nvidia.gpu.link.bound:
    description: The link as it runs now, or the most that it can do. The most lanes are the GPU's own, whatever its slot has.
    type: string
    enum: [current, max]
    requirement_level: required
  nvidia.gpu.link.index:
    description: The NVLink's number on its GPU, as nvidia-smi shows it.
    type: int
    requirement_level: required
  nvidia.gpu.link.state:
    description: The state of the link. A link that sleeps to save power is up, and one that is closed to traffic is down.
    type: string
    enum: [up, down]
    requirement_level: required
  nvidia.gpu.mig.compute_instance_id:
    description: The id of the MIG device's compute instance.
    type: int
    requirement_level: conditionally_required
  nvidia.gpu.mig.enabled:
    description: True on a GPU in MIG mode, and absent elsewhere.
    type: bool
    requirement_level: conditionally_required
  nvidia.gpu.mig.gpu_instance_id:
    description: The id of the MIG device's GPU instance.
    type: int
    requirement_level: conditionally_required
  nvidia.gpu.mig.profile:
    description: The MIG profile, such as 3g.40gb.
    type: string
    requirement_level: conditionally_required
  nvidia.gpu.minor_number:
    description: The N of /dev/nvidiaN.
    type: int
    requirement_level: conditionally_required
  nvidia.gpu.nvswitch.bus_id:
    description: The PCI address of the NVSwitch.
    type: string
    requirement_level: required
  nvidia.gpu.nvswitch.link:
    description: The switch's port, if the kernel's line names one.
    type: int
    requirement_level: conditionally_required
  nvidia.gpu.pci.bus_id:
    description: The PCI address as nvidia-smi prints it.
    type: string
    requirement_level: conditionally_required
  nvidia.gpu.quota.source:
    description: Where the quota is declared.
    type: string
    enum: [cgroup, hami, flexai, kai, mps, slurm]
    requirement_level: required
  nvidia.gpu.sxid.code:
    description: The SXid.
    type: int
    requirement_level: required
  nvidia.gpu.sxid.count:
    description: How many SXids the record stands for.
    type: int
    requirement_level: required
  nvidia.gpu.sxid.detail:
    description: What follows the code on the kernel's line.
    type: string
    requirement_level: required
  nvidia.gpu.sxid.severity:
    description: Whether the switch or its port has stopped.
    type: string
    enum: [non_fatal, fatal]
    requirement_level: required
  nvidia.gpu.throttle.reason:
    description: Why the clocks were held down. Reasons overlap.
    type: string
    enum: [sw_power_cap, hw_slowdown, sync_boost, sw_thermal, hw_thermal, hw_power_brake]
    requirement_level: required
  nvidia.gpu.unified_memory:
    description: True on a part that shares the host's memory, and absent elsewhere.
    type: bool
    requirement_level: conditionally_required
  nvidia.gpu.violation.policy:
    description: The policy that held the clocks down.
    type: string
    enum: [power, thermal, sync_boost, board_limit, reliability]
    requirement_level: required
  nvidia.gpu.workload.id:
    description: "The workload: namespace/pod/container, a container id, a job id, a unit, a user's name, or the kind again."
    type: string
    requirement_level: required
  nvidia.gpu.workload.interrupted:
    description: True if the workload still held a GPU when the receiver stopped, and its bill could not be saved.
    type: bool
    requirement_level: required
  nvidia.gpu.workload.kind:
    description: "The kind of workload: pod, container, slurm_job, pbs_job, lsf_job, nomad_task, service, user, unknown or unattributed."
    type: string
    requirement_level: required
  nvidia.gpu.workload.since:
    description: When the counter was 0, in ISO 8601. A counter that begins again gets a new value, so a series never falls.
    type: string
    requirement_level: conditionally_required
  nvidia.gpu.workloads:
    description: The ids of up to 32 workloads last seen on the device.
    type: slice
    requirement_level: required
  nvidia.gpu.xid.class:
    description: "Whose fault an XID is: the application's, possibly the GPU's, or one that leaves the GPU unfit for work."
    type: string
    enum: [application, warning, fatal]
    requirement_level: required
  nvidia.gpu.xid.code:
    description: The XID.
    type: int
    requirement_level: required
  nvidia.gpu.xid.count:
    description: How many occurrences this record stands for.
    type: int
    requirement_level: required
  nvidia.gpu.xid.detail:
    description: What follows the code on the kernel's line, cut at 512 bytes. Absent if only NVML had reported the XID.
    type: string
    requirement_level: conditionally_required
  nvidia.gpu.xid.meaning:
    description: What the XID means.
    type: string
    requirement_level: required
  nvlink_error:
    name_override: error.type
    description: "The kind of NVLink error. Before Blackwell: replay, recovery and crc. From Blackwell on: recovery, receive, link_integrity and symbol, and for a single link also the other kinds."
    type: string
    enum: [replay, recovery, crc, receive, link_integrity, symbol, recovery_failed, effective, malformed_packet, buffer_overrun, remote, general]
    requirement_level: required
  pci_function:
    name_override: nvidia.gpu.pcie.address
    description: The PCI address of a device, or of a bridge above it.
    type: string
    requirement_level: required
  pcie_error:
    name_override: error.type
    description: The kind of PCIe error.
    type: string
    enum: [replay, replay_rollover, recovery, correctable, non_fatal, fatal]
    requirement_level: required
  process.executable.name:
    description: The base name of the process's executable.
    type: string
    requirement_level: conditionally_required
  process.pid:
    description: The process id as the driver gives it.
    type: int
    requirement_level: required
  slurm.account:
    description: The account that the Slurm job is charged to.
    type: string
    requirement_level: conditionally_required
  slurm.job.array_id:
    description: For a task of a Slurm array, the array and the task, as in 3_1.
    type: string
    requirement_level: conditionally_required
  slurm.job.name:
    description: The name that its owner gave the Slurm job.
    type: string
    requirement_level: conditionally_required
  slurm.partition:
    description: The Slurm job's partition.
    type: string
    requirement_level: conditionally_required
  user.name:
    description: The user of a job, a service, a rootless container or a user workload.
    type: string
    requirement_level: conditionally_required

events:
  nvidia.gpu.device.change:
    enabled: true
    description: A GPU or MIG device came or went.
    attributes: [nvidia.gpu.device.change, nvidia.gpu.device.first_seen]
  nvidia.gpu.health.change:
    enabled: true
    description: The verdict on a GPU or a network port changed, or its conditions did.
    attributes: [hw.state, nvidia.gpu.health.conditions, nvidia.gpu.action, nvidia.gpu.workloads, nvidia.gpu.health.previous_state, nearest_gpus]
  nvidia.gpu.health.clear:
    enabled: true
    description: An operator cleared the latched faults of a GPU or a network port with gpuwatch clear.
    attributes: [cleared_conditions, cleared_by]
  nvidia.gpu.sxid:
    enabled: true
    description: The driver reported an error of an NVSwitch.
    attributes: [nvidia.gpu.sxid.code, nvidia.gpu.sxid.severity, nvidia.gpu.sxid.count, nvidia.gpu.sxid.detail, nvidia.gpu.nvswitch.bus_id, nvidia.gpu.action, dependent_gpus, nvidia.gpu.workloads, nvidia.gpu.nvswitch.link]
  nvidia.gpu.workload.end:
    enabled: true
    description: A workload has let go of its last GPU, or the receiver has stopped and cannot save its bill. The figures are those since it last took one.
    attributes: [event_duration, nvidia.gpu.workload.interrupted, event_gpu_time, event_busy_time, event_energy, event_memory_peak, log.record.uid, event_stalled_time, event_sm_utilization, event_tensor_utilization, event_flop_utilization, event_bound]
  nvidia.gpu.workload.finding:
    enabled: true
    description: A workload was found to be stalled, idle or held back by one GPU, or is so no longer.
    attributes: [nvidia.gpu.finding, nvidia.gpu.finding.cause, nvidia.gpu.finding.ended, nvidia.gpu.finding.since, finding_device]
  nvidia.gpu.xid:
    enabled: true
    description: The driver reported an XID error.
    attributes: [nvidia.gpu.xid.code, nvidia.gpu.xid.class, nvidia.gpu.xid.meaning, nvidia.gpu.xid.count, nvidia.gpu.action, nvidia.gpu.workloads, nvidia.gpu.mig.gpu_instance_id, nvidia.gpu.xid.detail]

metrics:
  hw.energy:
    enabled: true
    stability: development
    description: Energy used by the GPU board.
    unit: J
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, hw.type]
  hw.errors:
    enabled: true
    stability: development
    description: A GPU's ECC errors since the driver was loaded, and those of a network port's error counters that are above 0.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, hw.type, hw_error]
  hw.fan.speed_ratio:
    enabled: true
    stability: development
    description: The speed that the fan is set to, as a fraction of its rated maximum. It may pass 1.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id, hw.sensor_location]
  hw.gpu.io:
    enabled: true
    stability: development
    description: Bytes over PCIe (Hopper on).
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, network.io.direction]
  hw.gpu.memory.limit:
    enabled: true
    stability: development
    description: GPU memory in all.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  hw.gpu.memory.usage:
    enabled: true
    stability: development
    description: GPU memory in use, without the driver's reservation.
    extended_documentation: Drivers before 510 cannot tell the reservation apart and include it, as their nvidia-smi does.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  hw.gpu.memory.utilization:
    enabled: true
    stability: development
    description: GPU memory in use over GPU memory in all.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  hw.gpu.utilization:
    enabled: true
    stability: development
    description: Fraction of time that the engine had work.
    extended_documentation: The task general is the mean since the last collection; the others are the driver's latest reading.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id, hw.gpu.task]
  hw.network.bandwidth.limit:
    enabled: true
    stability: development
    description: The speed of a network port's link.
    unit: By/s
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  hw.network.io:
    enabled: true
    stability: development
    description: Bytes through a network port, as its adapter counts them.
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, network.io.direction]
  hw.network.up:
    enabled: true
    stability: development
    description: 1 while a network port can carry traffic, else 0.
    unit: "1"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  hw.power:
    enabled: true
    stability: development
    description: Power drawn by the GPU board.
    extended_documentation: The driver's mean over one second on Ampere and later except A100 and A30, else an instant reading. It never includes a Grace CPU. The rate of hw.energy gives the mean over a window.
    unit: W
    gauge: {value_type: double}
    attributes: [host.name, hw.id, hw.type]
  hw.status:
    enabled: true
    stability: development
    description: 1 for the verdict on a GPU or a network port, 0 for the other states.
    unit: "1"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, hw.type, hw.state]
  hw.temperature:
    enabled: true
    stability: development
    description: Temperature.
    unit: Cel
    gauge: {value_type: double}
    attributes: [host.name, hw.id, hw.sensor_location]
  hw.temperature.limit:
    enabled: true
    stability: development
    description: Temperature at which the GPU protects itself.
    extended_documentation: Most data-centre GPUs from Ada on state their limits only relative to the present temperature. Use nvidia.gpu.temperature.margin there.
    unit: Cel
    gauge: {value_type: double}
    attributes: [host.name, hw.id, hw.sensor_location, hw.limit_type]
  nvidia.gpu.activity:
    enabled: true
    stability: development
    description: How much of the engine's capacity was used since the last collection (Hopper on).
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id, nvidia.gpu.engine]
  nvidia.gpu.bar1.limit:
    enabled: true
    stability: development
    description: BAR1 address space in all.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.bar1.usage:
    enabled: true
    stability: development
    description: BAR1 address space in use.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.busy.time:
    enabled: true
    stability: development
    description: GPU-seconds with work. A MIG device's are scaled by its GPU instance's share.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.c2c.errors:
    enabled: true
    stability: development
    description: Errors over all chip-to-chip links between the GPU and a Grace or Vera CPU, as the driver counts them.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, c2c_error]
  nvidia.gpu.clock.event_reasons:
    enabled: false
    stability: development
    description: NVML's bit mask of the reasons for the present clocks.
    unit: "{mask}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id]
  nvidia.gpu.clock.frequency:
    enabled: true
    stability: development
    description: Clock frequency.
    unit: Hz
    gauge: {value_type: int}
    attributes: [host.name, hw.id, nvidia.gpu.clock.domain]
  nvidia.gpu.clock.limit:
    enabled: true
    stability: development
    description: Highest clock frequency.
    unit: Hz
    gauge: {value_type: int}
    attributes: [host.name, hw.id, nvidia.gpu.clock.domain]
  nvidia.gpu.device.count:
    enabled: true
    stability: development
    description: GPUs that NVML shows, excluded ones too.
    unit: "{gpu}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name]
  nvidia.gpu.driver.status:
    enabled: true
    stability: development
    description: 1 for the state that the driver is in, 0 for the others.
    unit: "1"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, nvidia.gpu.driver.state]
  nvidia.gpu.ecc.errors:
    enabled: true
    stability: development
    description: ECC errors since the driver was loaded, by location.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, ecc_error, nvidia.gpu.ecc.location]
  nvidia.gpu.ecc.lifetime_errors:
    enabled: true
    stability: development
    description: ECC errors over the GPU's life.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, ecc_error]
  nvidia.gpu.flop.utilization:
    enabled: true
    stability: development
    description: Tensor activity times the SM clock, over the highest SM clock (Hopper on). It is no model's FLOP utilization.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.health.condition:
    enabled: true
    stability: development
    description: 1 while the condition holds, 0 once it has cleared.
    unit: "{condition}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, hw.type, nvidia.gpu.condition, nvidia.gpu.action]
  nvidia.gpu.health.drain:
    enabled: true
    stability: development
    description: 1 for each condition that makes the node unfit for new work. Other conditions have no point.
    unit: "{condition}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, hw.type, nvidia.gpu.condition]
  nvidia.gpu.info:
    enabled: true
    stability: development
    description: Always 1. Carries the device's resource attributes, for joins.
    unit: "{info}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, hw.name, hw.model, hw.parent, hw.vendor, hw.driver_version, hw.firmware_version, nvidia.gpu.index, nvidia.gpu.minor_number, nvidia.gpu.pci.bus_id, nvidia.gpu.architecture, nvidia.gpu.unified_memory, nvidia.gpu.mig.profile, nvidia.gpu.mig.gpu_instance_id, nvidia.gpu.mig.compute_instance_id, nvidia.gpu.mig.enabled]
  nvidia.gpu.memory.bandwidth.utilization:
    enabled: true
    stability: development
    description: Fraction of time since the last collection that GPU memory was being read or written.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.memory.bandwidth.utilization.peak:
    enabled: true
    stability: development
    description: Highest memory bandwidth utilization sample in the last minute, or since the last collection if that is longer.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.memory.free:
    enabled: true
    stability: development
    description: GPU memory that can still be allocated.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.memory.peak:
    enabled: true
    stability: development
    description: Highest GPU memory usage sampled in the last minute, or since the last collection if that is longer.
    unit: By
    gauge: {value_type: int}
    attributes: [host.name, hw.id]
  nvidia.gpu.memory.pressure.time:
    enabled: true
    stability: development
    description: Time with GPU memory usage at or over memory_pressure_threshold.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.memory.reserved:
    enabled: true
    stability: development
    description: GPU memory reserved by the driver and firmware.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.mig.memory.free:
    enabled: true
    stability: development
    description: Memory that can still be allocated on the MIG device's GPU instance.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.mig.memory.limit:
    enabled: true
    stability: development
    description: Memory of the MIG device's GPU instance.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.mig.memory.peak:
    enabled: true
    stability: development
    description: Highest memory usage sampled on the GPU instance in the last minute, or since the last collection if that is longer.
    unit: By
    gauge: {value_type: int}
    attributes: [host.name, hw.id]
  nvidia.gpu.mig.memory.pressure.time:
    enabled: true
    stability: development
    description: Time with the GPU instance's memory usage at or over memory_pressure_threshold.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.mig.memory.usage:
    enabled: true
    stability: development
    description: Memory in use on the MIG device's GPU instance.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.mig.share:
    enabled: true
    stability: development
    description: The MIG device's share of the GPU's compute slices.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.nvlink.count:
    enabled: true
    stability: development
    description: NVLink links.
    unit: "{link}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.link.state]
  nvidia.gpu.nvlink.errors:
    enabled: true
    stability: development
    description: NVLink errors over all links, as the driver counts them.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvlink_error]
  nvidia.gpu.nvlink.io:
    enabled: true
    stability: development
    description: Bytes over all NVLink links.
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, network.io.direction]
  nvidia.gpu.nvlink.link.bit_error_ratio:
    enabled: true
    stability: development
    description: The bit error ratio of one NVLink since its counters began, from Blackwell on. It has a point only above 0.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id, nvidia.gpu.link.index, bit_error]
  nvidia.gpu.nvlink.link.errors:
    enabled: true
    stability: development
    description: Errors of one NVLink, as the driver counts them. It has a point only above 0.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.link.index, nvlink_error]
  nvidia.gpu.nvlink.link.io:
    enabled: false
    stability: development
    description: Bytes over one NVLink, as the driver counts them.
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.link.index, network.io.direction]
  nvidia.gpu.nvlink.link.up:
    enabled: true
    stability: development
    description: 1 if one NVLink is up, else 0. It has a point only for a link that is or has been down when it should be up.
    unit: "{link}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, nvidia.gpu.link.index]
  nvidia.gpu.nvlink.throughput:
    enabled: false
    stability: development
    description: NVLink traffic since the last collection.
    unit: By/s
    gauge: {value_type: double}
    attributes: [host.name, hw.id, network.io.direction]
  nvidia.gpu.nvswitch.errors:
    enabled: true
    stability: development
    description: SXids, of each NVSwitch that has had one. With a state directory, the counts go on across a restart.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, nvidia.gpu.nvswitch.bus_id, nvidia.gpu.sxid.severity]
  nvidia.gpu.pci.device.count:
    enabled: true
    stability: development
    description: NVIDIA GPUs on the PCI bus that are not passed through to a virtual machine.
    unit: "{gpu}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name]
  nvidia.gpu.pcie.aer.errors:
    enabled: true
    stability: development
    description: PCIe errors that the kernel has counted since the boot at a GPU, a network adapter or a bridge above one. A count of 0 has no point.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, pci_function, aer_error]
  nvidia.gpu.pcie.errors:
    enabled: true
    stability: development
    description: PCIe errors, as the driver counts them.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, pcie_error]
  nvidia.gpu.pcie.link.generation:
    enabled: true
    stability: development
    description: PCIe generation. An idle GPU may drop to a lower one.
    unit: "{generation}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, nvidia.gpu.link.bound]
  nvidia.gpu.pcie.link.width:
    enabled: true
    stability: development
    description: PCIe link width.
    unit: "{lane}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, nvidia.gpu.link.bound]
  nvidia.gpu.pcie.path.generation:
    enabled: false
    stability: development
    description: PCIe generation of each link from a GPU or a network port up to its root, by the address of the link's upper end. The most is what both ends allow.
    unit: "{generation}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, pci_function, nvidia.gpu.link.bound]
  nvidia.gpu.pcie.path.width:
    enabled: false
    stability: development
    description: Lanes of each link from a GPU or a network port up to its root, by the address of the link's upper end. The most is what both ends allow.
    unit: "{lane}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, pci_function, nvidia.gpu.link.bound]
  nvidia.gpu.pcie.throughput:
    enabled: true
    stability: development
    description: "PCIe traffic: the mean since the last collection from Hopper on, else a 20 ms sample."
    unit: By/s
    gauge: {value_type: double}
    attributes: [host.name, hw.id, network.io.direction]
  nvidia.gpu.performance_state:
    enabled: true
    stability: development
    description: Performance state, from 0 (fastest) to 15.
    unit: "{state}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id]
  nvidia.gpu.power.default_limit:
    enabled: true
    stability: development
    description: The power limit as shipped.
    unit: W
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.power.limit:
    enabled: true
    stability: development
    description: The power limit in force.
    unit: W
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.power.peak:
    enabled: true
    stability: development
    description: Highest power sample in the last minute, or since the last collection if that is longer.
    unit: W
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.process.count:
    enabled: true
    stability: development
    description: Processes on the device, whatever processes.limit says.
    unit: "{process}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.process.cpu.time:
    enabled: true
    stability: development
    description: CPU time, user and system, used by the process since it was first reported.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, process.pid, nvidia.gpu.workload.id, process.executable.name]
  nvidia.gpu.process.host_memory.usage:
    enabled: true
    stability: development
    description: Resident host memory of the process.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, process.pid, nvidia.gpu.workload.id, process.executable.name]
  nvidia.gpu.process.memory.usage:
    enabled: true
    stability: development
    description: GPU memory that the process holds on the device.
    extended_documentation: The driver leaves most managed (unified) allocations out, so a device's usage can be far above the sum of its processes.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, process.pid, hw.id, nvidia.gpu.workload.id, process.executable.name]
  nvidia.gpu.process.utilization:
    enabled: true
    stability: development
    description: Fraction of time since the last collection that the process had work on the device.
    extended_documentation: The first point covers as long as the driver remembers. Absent under MIG, and for an MPS client whose work the driver charges to the server.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, process.pid, hw.id, hw.gpu.task, nvidia.gpu.workload.id, process.executable.name]
  nvidia.gpu.remapped_rows:
    enabled: true
    stability: development
    description: Memory rows replaced after errors (Ampere on).
    unit: "{row}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, ecc_error]
  nvidia.gpu.remapped_rows.failed:
    enabled: false
    stability: development
    description: 1 if a memory row could not be replaced, else 0.
    unit: "{failure}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id]
  nvidia.gpu.retired_pages:
    enabled: true
    stability: development
    description: Memory pages retired after errors (before Ampere).
    unit: "{page}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, ecc_error]
  nvidia.gpu.sm.occupancy:
    enabled: true
    stability: development
    description: Warps resident on the SMs since the last collection, over the most possible (Hopper on).
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.temperature.margin:
    enabled: true
    stability: development
    description: Degrees left before the GPU slows down, negative past that point.
    unit: Cel
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.throttle.reason.time:
    enabled: true
    stability: development
    description: Time with the clocks held down, by reason, from the sampled flags.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.throttle.reason]
  nvidia.gpu.throttle.time:
    enabled: true
    stability: development
    description: Time with the clocks held down for any reason of nvidia.gpu.throttle.reason.time.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id]
  nvidia.gpu.unallocated.time:
    enabled: true
    stability: development
    description: GPU-seconds that nobody held. With those that workloads held, they add up to one a second for each GPU.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.since]
  nvidia.gpu.utilization.peak:
    enabled: true
    stability: development
    description: Highest utilization sample in the last minute, or since the last collection if that is longer.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id]
  nvidia.gpu.violation.time:
    enabled: true
    stability: development
    description: Time with the clocks held down, by policy, from the driver's own counters.
    extended_documentation: The counters for power, board_limit and reliability also run on an idle GPU, so they count only up to the time in which it had work. The one for power is still only an upper bound; use nvidia.gpu.throttle.reason.time for power capping.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.violation.policy]
  nvidia.gpu.workload.activity.time:
    enabled: true
    stability: development
    description: GPU-seconds held while alone at work on the device, and their active parts (Hopper on). Divide by measured for a mean.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, activity_part, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id, nvidia.gpu.workload.since]
  nvidia.gpu.workload.allocation:
    enabled: true
    stability: development
    description: 1 while a scheduler has given the workload this device, used or not.
    unit: "{device}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id]
  nvidia.gpu.workload.busy.time:
    enabled: true
    stability: development
    description: GPU-seconds of work of the workload's busiest engine, video included.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id, nvidia.gpu.workload.since]
  nvidia.gpu.workload.compute.limit:
    enabled: true
    stability: development
    description: The workload's declared compute quota on the device.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, nvidia.gpu.quota.source, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id]
  nvidia.gpu.workload.energy:
    enabled: true
    stability: development
    description: The workload's part of hw.energy. An estimate on a shared GPU.
    unit: J
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id, nvidia.gpu.workload.since]
  nvidia.gpu.workload.finding:
    enabled: true
    stability: development
    description: 1 while a workload is stalled, idle or held back by one GPU. It has no point otherwise.
    unit: "{finding}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, nvidia.gpu.finding, nvidia.gpu.finding.cause, finding_device, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id]
  nvidia.gpu.workload.flop.utilization:
    enabled: true
    stability: development
    description: The device's nvidia.gpu.flop.utilization, while the workload is alone at work on it.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id]
  nvidia.gpu.workload.gpu.time:
    enabled: true
    stability: development
    description: GPU-seconds held. A holder has the share that its scheduler gave it, and those with none split the rest evenly.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id, nvidia.gpu.workload.since]
  nvidia.gpu.workload.memory.limit:
    enabled: true
    stability: development
    description: The workload's declared memory quota on the device.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, nvidia.gpu.quota.source, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id]
  nvidia.gpu.workload.memory.usage:
    enabled: true
    stability: development
    description: GPU memory that the workload's processes hold on the device.
    unit: By
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id]
  nvidia.gpu.workload.stalled.time:
    enabled: true
    stability: development
    description: GPU-seconds spent stalled. A stall is added from its start, once it is a finding.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id, nvidia.gpu.workload.since]
  nvidia.gpu.workload.utilization:
    enabled: true
    stability: development
    description: Fraction of time since the last collection that the workload had work on its busiest engine, video included.
    unit: "1"
    gauge: {value_type: double}
    attributes: [host.name, hw.id, nvidia.gpu.workload.kind, nvidia.gpu.workload.id, k8s.namespace.name, k8s.pod.name, k8s.container.name, user.name, container.name, slurm.account, slurm.partition, slurm.job.name, slurm.job.array_id]
  nvidia.gpu.xid.errors:
    enabled: true
    stability: development
    description: XIDs by class. With a state directory, the counts go on across a restart.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.xid.class]
  nvidia.gpu.xid.last:
    enabled: false
    stability: development
    description: The latest XID, or 0 if there has been none.
    unit: "{code}"
    gauge: {value_type: int}
    attributes: [host.name, hw.id, nvidia.gpu.xid.code, nvidia.gpu.xid.meaning]
  nvidia.gpu.xid.occurrences:
    enabled: true
    stability: development
    description: XIDs by code. With a state directory, the counts go on across a restart.
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [host.name, hw.id, nvidia.gpu.xid.code]

telemetry:
  metrics:
    nvidia_gpu_dropped_events:
      enabled: true
      stability: development
      description: Events that the logs pipeline refused, or was too slow to take.
      unit: "{event}"
      sum: {value_type: int, monotonic: true}
    nvidia_gpu_processes_over_limit:
      enabled: true
      stability: development
      description: Processes that the last collection did not report one by one because of processes.limit.
      unit: "{process}"
      gauge: {value_type: int}
    nvidia_gpu_read_duration:
      enabled: true
      stability: development
      description: Time that the driver calls of one collection took for one GPU.
      unit: s
      histogram: {value_type: double, bucket_boundaries: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5]}
    nvidia_gpu_rejected_readings:
      enabled: true
      stability: development
      description: Readings left out because the driver's answer was out of range.
      unit: "{reading}"
      sum: {value_type: int, monotonic: true}
    nvidia_gpu_workloads_over_limit:
      enabled: true
      stability: development
      description: Workloads that the last collection folded into kind unknown.
      unit: "{workload}"
      gauge: {value_type: int}
