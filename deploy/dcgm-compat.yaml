# Serves dcgm-exporter's metrics, with its names, units and labels, on port 9400. docs/dcgm.md lists the differences.
#
#   OTELCOL_GPU_DCGM_ADDRESS     where to listen     127.0.0.1:9400
#   OTELCOL_GPU_HOST_NAME        the hostname label  the machine's name

receivers:
  nvidia_gpu:
    collection_interval: 10s
    host_name: ${host:name}
    devices:
      pod_labels: true
    metrics:
      hw.errors: &off {enabled: false}
      hw.fan.speed_ratio: *off
      hw.gpu.memory.limit: *off
      hw.gpu.memory.utilization: *off
      hw.network.bandwidth.limit: *off
      hw.network.io: *off
      hw.network.up: *off
      hw.status: *off
      hw.temperature.limit: *off
      nvidia.gpu.bar1.limit: *off
      nvidia.gpu.bar1.usage: *off
      nvidia.gpu.busy.time: *off
      nvidia.gpu.c2c.errors: *off
      nvidia.gpu.clock.event_reasons: &on {enabled: true}
      nvidia.gpu.clock.limit: *off
      nvidia.gpu.device.count: *off
      nvidia.gpu.driver.status: *off
      nvidia.gpu.ecc.errors: *off
      nvidia.gpu.ecc.lifetime_errors: *off
      nvidia.gpu.flop.utilization: *off
      nvidia.gpu.health.condition: *off
      nvidia.gpu.health.drain: *off
      nvidia.gpu.info: *off
      nvidia.gpu.memory.bandwidth.utilization.peak: *off
      nvidia.gpu.memory.peak: *off
      nvidia.gpu.memory.pressure.time: *off
      nvidia.gpu.mig.memory.limit: *off
      nvidia.gpu.mig.memory.peak: *off
      nvidia.gpu.mig.memory.pressure.time: *off
      nvidia.gpu.mig.share: *off
      nvidia.gpu.nvlink.count: *off
      nvidia.gpu.nvlink.errors: *off
      nvidia.gpu.nvlink.io: *off
      nvidia.gpu.nvlink.link.bit_error_ratio: *off
      nvidia.gpu.nvlink.link.errors: *off
      nvidia.gpu.nvlink.link.up: *off
      nvidia.gpu.nvlink.throughput: *on
      nvidia.gpu.nvswitch.errors: *off
      nvidia.gpu.pci.device.count: *off
      nvidia.gpu.pcie.aer.errors: *off
      nvidia.gpu.pcie.link.generation: *off
      nvidia.gpu.pcie.link.width: *off
      nvidia.gpu.performance_state: *off
      nvidia.gpu.power.default_limit: *off
      nvidia.gpu.power.limit: *off
      nvidia.gpu.power.peak: *off
      nvidia.gpu.process.count: *off
      nvidia.gpu.process.cpu.time: *off
      nvidia.gpu.process.host_memory.usage: *off
      nvidia.gpu.process.memory.usage: *off
      nvidia.gpu.process.utilization: *off
      nvidia.gpu.remapped_rows.failed: *on
      nvidia.gpu.retired_pages: *off
      nvidia.gpu.temperature.margin: *off
      nvidia.gpu.throttle.reason.time: *off
      nvidia.gpu.throttle.time: *off
      nvidia.gpu.unallocated.time: *off
      nvidia.gpu.utilization.peak: *off
      nvidia.gpu.workload.activity.time: *off
      nvidia.gpu.workload.allocation: *off
      nvidia.gpu.workload.busy.time: *off
      nvidia.gpu.workload.compute.limit: *off
      nvidia.gpu.workload.energy: *off
      nvidia.gpu.workload.finding: *off
      nvidia.gpu.workload.flop.utilization: *off
      nvidia.gpu.workload.gpu.time: *off
      nvidia.gpu.workload.memory.limit: *off
      nvidia.gpu.workload.memory.usage: *off
      nvidia.gpu.workload.stalled.time: *off
      nvidia.gpu.workload.utilization: *off
      nvidia.gpu.xid.errors: *off
      nvidia.gpu.xid.last: *on
      nvidia.gpu.xid.occurrences: *off

processors:
  # dcgm-exporter has a metric where we have an attribute. Each gets a copy here, and the filter keeps its own points.
  transform/names:
    metric_statements:
      - conditions: [metric.name == "hw.gpu.utilization"]
        statements:
          - copy_metric(name="DCGM_FI_DEV_GPU_UTIL")
          - copy_metric(name="DCGM_FI_DEV_ENC_UTIL")
          - copy_metric(name="DCGM_FI_DEV_DEC_UTIL")
      - conditions: [metric.name == "hw.temperature"]
        statements:
          - copy_metric(name="DCGM_FI_DEV_GPU_TEMP")
          - copy_metric(name="DCGM_FI_DEV_MEMORY_TEMP")
      - conditions: [metric.name == "nvidia.gpu.clock.frequency"]
        statements:
          - copy_metric(name="DCGM_FI_DEV_SM_CLOCK")
          - copy_metric(name="DCGM_FI_DEV_MEM_CLOCK")
      - conditions: [metric.name == "nvidia.gpu.pcie.errors"]
        statements:
          - copy_metric(name="DCGM_FI_DEV_PCIE_REPLAY_COUNTER")
      - conditions: [metric.name == "nvidia.gpu.remapped_rows"]
        statements:
          - copy_metric(name="DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS")
          - copy_metric(name="DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS")
      - conditions: [metric.name == "nvidia.gpu.violation.time"]
        statements:
          - copy_metric(name="DCGM_FI_DEV_POWER_VIOLATION")
          - copy_metric(name="DCGM_FI_DEV_THERMAL_VIOLATION")
          - copy_metric(name="DCGM_FI_DEV_SYNC_BOOST_VIOLATION")
          - copy_metric(name="DCGM_FI_DEV_BOARD_LIMIT_VIOLATION")
      - conditions: [metric.name == "nvidia.gpu.activity"]
        statements:
          - copy_metric(name="DCGM_FI_PROF_GR_ENGINE_ACTIVE")
          - copy_metric(name="DCGM_FI_PROF_SM_ACTIVE")
          - copy_metric(name="DCGM_FI_PROF_PIPE_TENSOR_ACTIVE")
          - copy_metric(name="DCGM_FI_PROF_DRAM_ACTIVE")
      - conditions: [metric.name == "nvidia.gpu.pcie.throughput"]
        statements:
          - copy_metric(name="DCGM_FI_PROF_PCIE_TX_BYTES")
          - copy_metric(name="DCGM_FI_PROF_PCIE_RX_BYTES")
      - conditions: [metric.name == "nvidia.gpu.nvlink.throughput"]
        statements:
          - copy_metric(name="DCGM_FI_PROF_NVLINK_TX_BYTES")
          - copy_metric(name="DCGM_FI_PROF_NVLINK_RX_BYTES")
      - statements:
          - set(metric.name, "DCGM_FI_DEV_POWER_USAGE") where metric.name == "hw.power"
          - set(metric.name, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION") where metric.name == "hw.energy"
          - set(metric.name, "DCGM_FI_DEV_FB_USED") where metric.name == "hw.gpu.memory.usage"
          - set(metric.name, "DCGM_FI_DEV_FB_FREE") where metric.name == "nvidia.gpu.memory.free"
          - set(metric.name, "DCGM_FI_DEV_FB_RESERVED") where metric.name == "nvidia.gpu.memory.reserved"
          - set(metric.name, "DCGM_FI_DEV_FB_USED") where metric.name == "nvidia.gpu.mig.memory.usage"
          - set(metric.name, "DCGM_FI_DEV_FB_FREE") where metric.name == "nvidia.gpu.mig.memory.free"
          - set(metric.name, "DCGM_FI_DEV_MEM_COPY_UTIL") where metric.name == "nvidia.gpu.memory.bandwidth.utilization"
          - set(metric.name, "DCGM_FI_DEV_XID_ERRORS") where metric.name == "nvidia.gpu.xid.last"
          - set(metric.name, "DCGM_FI_DEV_ROW_REMAP_FAILURE") where metric.name == "nvidia.gpu.remapped_rows.failed"
          - set(metric.name, "DCGM_FI_DEV_CLOCKS_EVENT_REASONS") where metric.name == "nvidia.gpu.clock.event_reasons"
          - set(metric.name, "DCGM_FI_PROF_SM_OCCUPANCY") where metric.name == "nvidia.gpu.sm.occupancy"
          - set(metric.name, "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL") where metric.name == "nvidia.gpu.nvlink.throughput"

  # Where GPM has not answered, PCIe throughput is only a 20 ms sample, and there is no hw.gpu.io.
  # Such a point is flagged, since the exporter would go on serving the last value of one that was dropped.
  transform/pcie:
    metric_statements:
      - conditions: [metric.name == "hw.gpu.io" and datapoint.flags == FLAG_NONE]
        statements:
          - set(resource.attributes["gpm.transmit"], true) where datapoint.attributes["network.io.direction"] == "transmit"
          - set(resource.attributes["gpm.receive"], true) where datapoint.attributes["network.io.direction"] == "receive"
      - statements:
          - set(datapoint.flags, FLAG_NO_RECORDED_VALUE) where metric.name == "DCGM_FI_PROF_PCIE_TX_BYTES" and resource.attributes["gpm.transmit"] == nil
          - set(datapoint.flags, FLAG_NO_RECORDED_VALUE) where metric.name == "DCGM_FI_PROF_PCIE_RX_BYTES" and resource.attributes["gpm.receive"] == nil

  filter/points:
    metric_conditions:
      - conditions:
          - not HasPrefix(metric.name, "DCGM_")
          # In MIG mode memory stands on the instances, and would be counted twice.
          - resource.attributes["nvidia.gpu.mig.enabled"] == true and HasPrefix(metric.name, "DCGM_FI_DEV_FB_")
          - resource.attributes["hw.parent"] != nil and metric.name == "DCGM_FI_DEV_GPU_UTIL"
      - conditions:
          - metric.name == "DCGM_FI_DEV_GPU_UTIL" and datapoint.attributes["hw.gpu.task"] != "general"
          - metric.name == "DCGM_FI_DEV_ENC_UTIL" and datapoint.attributes["hw.gpu.task"] != "encoder"
          - metric.name == "DCGM_FI_DEV_DEC_UTIL" and datapoint.attributes["hw.gpu.task"] != "decoder"
          - metric.name == "DCGM_FI_DEV_GPU_TEMP" and datapoint.attributes["hw.sensor_location"] != "gpu"
          - metric.name == "DCGM_FI_DEV_MEMORY_TEMP" and datapoint.attributes["hw.sensor_location"] != "memory"
          - metric.name == "DCGM_FI_DEV_SM_CLOCK" and datapoint.attributes["nvidia.gpu.clock.domain"] != "sm"
          - metric.name == "DCGM_FI_DEV_MEM_CLOCK" and datapoint.attributes["nvidia.gpu.clock.domain"] != "memory"
          - metric.name == "DCGM_FI_DEV_PCIE_REPLAY_COUNTER" and datapoint.attributes["error.type"] != "replay"
          - metric.name == "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS" and datapoint.attributes["error.type"] != "corrected"
          - metric.name == "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS" and datapoint.attributes["error.type"] != "uncorrected"
          - metric.name == "DCGM_FI_DEV_POWER_VIOLATION" and datapoint.attributes["nvidia.gpu.violation.policy"] != "power"
          - metric.name == "DCGM_FI_DEV_THERMAL_VIOLATION" and datapoint.attributes["nvidia.gpu.violation.policy"] != "thermal"
          - metric.name == "DCGM_FI_DEV_SYNC_BOOST_VIOLATION" and datapoint.attributes["nvidia.gpu.violation.policy"] != "sync_boost"
          - metric.name == "DCGM_FI_DEV_BOARD_LIMIT_VIOLATION" and datapoint.attributes["nvidia.gpu.violation.policy"] != "board_limit"
          - metric.name == "DCGM_FI_PROF_GR_ENGINE_ACTIVE" and datapoint.attributes["nvidia.gpu.engine"] != "graphics"
          - metric.name == "DCGM_FI_PROF_SM_ACTIVE" and datapoint.attributes["nvidia.gpu.engine"] != "sm"
          - metric.name == "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE" and datapoint.attributes["nvidia.gpu.engine"] != "tensor"
          - metric.name == "DCGM_FI_PROF_DRAM_ACTIVE" and datapoint.attributes["nvidia.gpu.engine"] != "dram"
          - metric.name == "DCGM_FI_PROF_PCIE_TX_BYTES" and datapoint.attributes["network.io.direction"] != "transmit"
          - metric.name == "DCGM_FI_PROF_PCIE_RX_BYTES" and datapoint.attributes["network.io.direction"] != "receive"
          - metric.name == "DCGM_FI_PROF_NVLINK_TX_BYTES" and datapoint.attributes["network.io.direction"] != "transmit"
          - metric.name == "DCGM_FI_PROF_NVLINK_RX_BYTES" and datapoint.attributes["network.io.direction"] != "receive"

  transform/values:
    metric_statements:
      - conditions: ['HasSuffix(metric.name, "_UTIL")']
        statements: ['set(datapoint.value_int, Int(datapoint.value_double * 100.0 + 0.5))']
      - conditions: ['HasSuffix(metric.name, "_CLOCK")']
        statements: ['set(datapoint.value_int, datapoint.value_int / 1000000)']
      - conditions: ['HasPrefix(metric.name, "DCGM_FI_DEV_FB_")']
        statements: ['set(datapoint.value_int, datapoint.value_int / 1048576)']
      - conditions: ['HasSuffix(metric.name, "_VIOLATION")']
        statements: ['set(datapoint.value_int, Int(datapoint.value_double * 1000000000.0 + 0.5))']
      - conditions: [metric.name == "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"]
        statements: ['set(datapoint.value_int, Int(datapoint.value_double * 1000.0 + 0.5))']
      # Both directions together, in thousands of KiB a second.
      - conditions: [metric.name == "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"]
        statements:
          - aggregate_on_attributes("sum", ["k8s.namespace.name", "k8s.pod.name", "k8s.container.name"])
          - scale_metric(0.0000009765625)
      - conditions: [metric.name == "DCGM_FI_DEV_XID_ERRORS"]
        statements:
          - set(datapoint.attributes["err_code"], datapoint.attributes["nvidia.gpu.xid.code"])
          - set(datapoint.attributes["err_msg"], datapoint.attributes["nvidia.gpu.xid.meaning"])
      # Our descriptions and units would be wrong now, and must be the same for a GPU and a MIG device.
      - statements:
          - set(metric.description, "As in dcgm-exporter.")
          - set(metric.unit, "")
      - statements:
          - set(datapoint.attributes["UUID"], resource.attributes["hw.id"])
          - set(datapoint.attributes["UUID"], resource.attributes["hw.parent"]) where resource.attributes["hw.parent"] != nil
          - set(datapoint.attributes["gpu"], resource.attributes["nvidia.gpu.index"])
          - set(datapoint.attributes["pci_bus_id"], resource.attributes["nvidia.gpu.pci.bus_id"]) where resource.attributes["nvidia.gpu.pci.bus_id"] != nil
          - set(datapoint.attributes["modelName"], resource.attributes["hw.model"]) where resource.attributes["hw.model"] != nil
          - set(datapoint.attributes["DCGM_FI_DRIVER_VERSION"], resource.attributes["hw.driver_version"]) where resource.attributes["hw.driver_version"] != nil
          - set(datapoint.attributes["GPU_I_PROFILE"], resource.attributes["nvidia.gpu.mig.profile"]) where resource.attributes["nvidia.gpu.mig.profile"] != nil
          - set(datapoint.attributes["GPU_I_ID"], resource.attributes["nvidia.gpu.mig.gpu_instance_id"]) where resource.attributes["nvidia.gpu.mig.gpu_instance_id"] != nil
          - set(datapoint.attributes["device"], Concat(["nvidia", resource.attributes["nvidia.gpu.minor_number"]], "")) where resource.attributes["nvidia.gpu.minor_number"] != nil
          - set(datapoint.attributes["hostname"], resource.attributes["host.name"])
          - set(datapoint.attributes["Hostname"], resource.attributes["host.name"])
          - set(datapoint.attributes["namespace"], datapoint.attributes["k8s.namespace.name"]) where datapoint.attributes["k8s.namespace.name"] != nil
          - set(datapoint.attributes["pod"], datapoint.attributes["k8s.pod.name"]) where datapoint.attributes["k8s.pod.name"] != nil
          - set(datapoint.attributes["container"], datapoint.attributes["k8s.container.name"]) where datapoint.attributes["k8s.container.name"] != nil
          - keep_keys(datapoint.attributes, ["UUID", "gpu", "pci_bus_id", "modelName", "DCGM_FI_DRIVER_VERSION", "GPU_I_PROFILE", "GPU_I_ID", "device", "hostname", "Hostname", "namespace", "pod", "container", "err_code", "err_msg"])

exporters:
  prometheus/dcgm:
    endpoint: ${env:OTELCOL_GPU_DCGM_ADDRESS:-127.0.0.1:9400}
    translation_strategy: UnderscoreEscapingWithoutSuffixes
    without_scope_info: true
    # Keep this above twice the collection_interval, and above the time that a slow driver takes to answer.
    # A series that ends is removed at once.
    metric_expiration: 2m

service:
  pipelines:
    metrics/dcgm:
      receivers: [nvidia_gpu]
      processors: [transform/names, transform/pcie, filter/points, transform/values]
      exporters: [prometheus/dcgm]
  telemetry:
    metrics:
      level: none
