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
  version: "590.48.01"
gpus:
  - index: 0
    uuid: "GPU-51a00100-0000-4000-8000-000000000000"
    name: "Simulated H100 80GB HBM3"
    utilization: 1
    sm_activity: 0.98
    tensor_activity: 0.6
    memory_used_bytes: 20780679168
    memory_peak_bytes: 20780679168
    memory_total_bytes: 85520809984
    process_count: 3
    flags: []
    pci_bus_id: "00000000:00:09.0"
    health:
      state: "ok"
      action: "none"
      conditions: []
    utilization_peak: 1
    memory_bandwidth_utilization: 0.11
    temperature_celsius: 59
    temperature_limit_celsius: null
    temperature_margin_celsius: 26
    power_watts: 629.45
    power_limit_watts: 700
    energy_joules: varies
    sm_clock_hertz: 1980000000
    memory_clock_hertz: 2619000000
    fan_speeds: []
    pcie_transmit_bytes_per_second: 3145728
    pcie_receive_bytes_per_second: 6291456
    throttled: 0
    throttle_reasons: []
    mig_devices: []
workloads:
  - kind: "slurm_job"
    id: "7312"
    user: "train"
    flags: []
    devices:
      - uuid: "GPU-51a00100-0000-4000-8000-000000000000"
        utilization: 0.99
        memory_used_bytes: 19142803456
        compute_limit: null
        memory_limit_bytes: null
        allocated: false
    processes:
      - pid: 4101
        container_pid: null
        executable: "/usr/bin/python3.12"
        owner: "train"
        cpu_cores: 0
        resident_bytes: 4294967296
        devices:
          - uuid: "GPU-51a00100-0000-4000-8000-000000000000"
            utilization: 0.99
            memory_used_bytes: 16452157440
      - pid: 4102
        container_pid: null
        executable: "/usr/bin/python3.12"
        owner: "train"
        cpu_cores: 0
        resident_bytes: 1073741824
        devices:
          - uuid: "GPU-51a00100-0000-4000-8000-000000000000"
            utilization: 0
            memory_used_bytes: 2690646016
  - kind: "user"
    id: "train"
    user: "train"
    flags:
      - "held_idle"
    devices:
      - uuid: "GPU-51a00100-0000-4000-8000-000000000000"
        utilization: 0
        memory_used_bytes: 1616904192
        compute_limit: null
        memory_limit_bytes: null
        allocated: false
    processes:
      - pid: 4103
        container_pid: null
        executable: "/opt/tools/memhog"
        owner: "train"
        cpu_cores: 0
        resident_bytes: 134217728
        devices:
          - uuid: "GPU-51a00100-0000-4000-8000-000000000000"
            utilization: 0
            memory_used_bytes: 1616904192
