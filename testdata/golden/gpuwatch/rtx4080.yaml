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
  version: "595.71.05"
gpus:
  - index: 0
    uuid: "GPU-51a04080-0000-4000-8000-000000000000"
    name: "Simulated GeForce RTX 4080 SUPER"
    utilization: 0.07
    sm_activity: null
    tensor_activity: null
    memory_used_bytes: 1545601024
    memory_peak_bytes: 1545601024
    memory_total_bytes: 17171480576
    process_count: 4
    flags: []
    pci_bus_id: "00000000:01:00.0"
    health:
      state: "ok"
      action: "none"
      conditions: []
    utilization_peak: 0.07
    memory_bandwidth_utilization: 0.02
    temperature_celsius: 45
    temperature_limit_celsius: 96
    temperature_margin_celsius: null
    power_watts: 84.03
    power_limit_watts: 320
    energy_joules: varies
    sm_clock_hertz: 2805000000
    memory_clock_hertz: 11251000000
    fan_speeds:
      - 0
      - 0.3
    pcie_transmit_bytes_per_second: 178349056
    pcie_receive_bytes_per_second: 1470699520
    throttled: 0
    throttle_reasons: []
    mig_devices: []
workloads:
  - kind: "service"
    id: "transcode.service"
    user: "media"
    flags: []
    devices:
      - uuid: "GPU-51a04080-0000-4000-8000-000000000000"
        utilization: 0.72
        memory_used_bytes: 904921088
        compute_limit: null
        memory_limit_bytes: null
        allocated: false
    processes:
      - pid: 4108
        container_pid: null
        executable: "/usr/bin/ffmpeg"
        owner: "media"
        cpu_cores: 0
        resident_bytes: 268435456
        devices:
          - uuid: "GPU-51a04080-0000-4000-8000-000000000000"
            utilization: 0.04
            memory_used_bytes: 527433728
      - pid: 4107
        container_pid: null
        executable: "/usr/bin/ffmpeg"
        owner: "media"
        cpu_cores: 0
        resident_bytes: 268435456
        devices:
          - uuid: "GPU-51a04080-0000-4000-8000-000000000000"
            utilization: 0.03
            memory_used_bytes: 377487360
  - kind: "user"
    id: "media"
    user: "media"
    flags:
      - "held_idle"
    devices:
      - uuid: "GPU-51a04080-0000-4000-8000-000000000000"
        utilization: 0
        memory_used_bytes: 30408704
        compute_limit: null
        memory_limit_bytes: null
        allocated: false
    processes:
      - pid: 2165
        container_pid: null
        executable: "/usr/bin/kwin_wayland"
        owner: "media"
        cpu_cores: 0
        resident_bytes: 201326592
        devices:
          - uuid: "GPU-51a04080-0000-4000-8000-000000000000"
            utilization: 0
            memory_used_bytes: 26214400
      - pid: 2620
        container_pid: null
        executable: "/usr/bin/Xwayland"
        owner: "media"
        cpu_cores: 0
        resident_bytes: 67108864
        devices:
          - uuid: "GPU-51a04080-0000-4000-8000-000000000000"
            utilization: 0
            memory_used_bytes: 4194304
