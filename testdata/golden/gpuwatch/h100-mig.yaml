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
    uuid: "GPU-51a01100-0000-4000-8000-000000000000"
    name: "Simulated H100 80GB HBM3"
    utilization: null
    sm_activity: null
    tensor_activity: null
    memory_used_bytes: 11665408000
    memory_peak_bytes: 11665408000
    memory_total_bytes: 85520809984
    process_count: null
    flags: []
    pci_bus_id: "00000000:00:09.0"
    health:
      state: "ok"
      action: "none"
      conditions: []
    utilization_peak: null
    memory_bandwidth_utilization: null
    temperature_celsius: 53
    temperature_limit_celsius: null
    temperature_margin_celsius: 24
    power_watts: 432.21
    power_limit_watts: 700
    energy_joules: varies
    sm_clock_hertz: 1980000000
    memory_clock_hertz: 2619000000
    fan_speeds: []
    pcie_transmit_bytes_per_second: 9437184
    pcie_receive_bytes_per_second: 19922944
    throttled: 0
    throttle_reasons: []
    mig_devices:
      - uuid: "MIG-51a01100-0000-4000-8000-000000000000"
        name: "Simulated H100 80GB HBM3 MIG 3g.40gb"
        utilization: 1
        sm_activity: 0.98
        tensor_activity: 0.6
        memory_used_bytes: 11629756416
        memory_peak_bytes: 11629756416
        memory_total_bytes: 42412802048
        process_count: 3
        flags: []
        profile: "3g.40gb"
        gpu_instance_id: 2
        compute_instance_id: 0
      - uuid: "MIG-51a01100-0000-4000-8000-000000000001"
        name: "Simulated H100 80GB HBM3 MIG 2g.20gb"
        utilization: 0
        sm_activity: 0
        tensor_activity: 0
        memory_used_bytes: 17825792
        memory_peak_bytes: 17825792
        memory_total_bytes: 21072183296
        process_count: 0
        flags: []
        profile: "2g.20gb"
        gpu_instance_id: 3
        compute_instance_id: 0
      - uuid: "MIG-51a01100-0000-4000-8000-000000000002"
        name: "Simulated H100 80GB HBM3 MIG 1g.10gb"
        utilization: 0
        sm_activity: 0
        tensor_activity: 0
        memory_used_bytes: 9437184
        memory_peak_bytes: 9437184
        memory_total_bytes: 10468982784
        process_count: 0
        flags: []
        profile: "1g.10gb"
        gpu_instance_id: 9
        compute_instance_id: 0
      - uuid: "MIG-51a01100-0000-4000-8000-000000000003"
        name: "Simulated H100 80GB HBM3 MIG 1g.10gb"
        utilization: 0
        sm_activity: 0
        tensor_activity: 0
        memory_used_bytes: 9437184
        memory_peak_bytes: 9437184
        memory_total_bytes: 10468982784
        process_count: 0
        flags: []
        profile: "1g.10gb"
        gpu_instance_id: 10
        compute_instance_id: 0
workloads:
  - kind: "slurm_job"
    id: "7312"
    user: "train"
    flags: []
    devices:
      - uuid: "MIG-51a01100-0000-4000-8000-000000000000"
        utilization: null
        memory_used_bytes: 10255073280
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
          - uuid: "MIG-51a01100-0000-4000-8000-000000000000"
            utilization: null
            memory_used_bytes: 7847542784
      - pid: 4102
        container_pid: null
        executable: "/usr/bin/python3.12"
        owner: "train"
        cpu_cores: 0
        resident_bytes: 1073741824
        devices:
          - uuid: "MIG-51a01100-0000-4000-8000-000000000000"
            utilization: null
            memory_used_bytes: 2407530496
  - kind: "user"
    id: "train"
    user: "train"
    flags: []
    devices:
      - uuid: "MIG-51a01100-0000-4000-8000-000000000000"
        utilization: null
        memory_used_bytes: 1333788672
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
          - uuid: "MIG-51a01100-0000-4000-8000-000000000000"
            utilization: null
            memory_used_bytes: 1333788672
