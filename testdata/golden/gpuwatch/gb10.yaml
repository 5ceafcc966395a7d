time: varies
period_seconds: varies
host:
  name: varies
  logical_cpus: 2
  physical_cpus: 1
  cpu_utilization: null
  core_utilization:
    - null
    - null
  io_wait: null
  memory_used_bytes: 55507419136
  memory_total_bytes: 270255783936
  disks:
    - name: "nvme0n1"
      read_bytes_per_second: 0
      write_bytes_per_second: 0
      utilization: 0
driver:
  state: "ok"
  version: "580.173.02"
gpus:
  - index: 0
    uuid: "GPU-51a0b010-0000-4000-8000-000000000000"
    name: "Simulated GB10"
    utilization: 0.42
    sm_activity: null
    tensor_activity: null
    memory_used_bytes: null
    memory_peak_bytes: null
    memory_total_bytes: null
    process_count: 1
    flags: []
    pci_bus_id: "0000000F:01:00.0"
    health:
      state: "ok"
      action: "none"
      conditions: []
    utilization_peak: 0.42
    memory_bandwidth_utilization: null
    temperature_celsius: 48
    temperature_limit_celsius: null
    temperature_margin_celsius: null
    power_watts: 31.5
    power_limit_watts: null
    energy_joules: varies
    sm_clock_hertz: 2405000000
    memory_clock_hertz: null
    fan_speeds: []
    pcie_transmit_bytes_per_second: null
    pcie_receive_bytes_per_second: null
    throttled: 0
    throttle_reasons: []
    mig_devices: []
workloads:
  - kind: "container"
    id: "24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5"
    user: null
    flags: []
    devices:
      - uuid: "GPU-51a0b010-0000-4000-8000-000000000000"
        utilization: 0.42
        memory_used_bytes: 32212254720
        compute_limit: null
        memory_limit_bytes: null
        allocated: false
    processes:
      - pid: 4105
        container_pid: 1
        executable: "/opt/serve/bin/model-server"
        owner: "serve"
        cpu_cores: 0
        resident_bytes: 2147483648
        devices:
          - uuid: "GPU-51a0b010-0000-4000-8000-000000000000"
            utilization: 0.42
            memory_used_bytes: 32212254720
