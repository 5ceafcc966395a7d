resourceMetrics:
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
    scopeMetrics:
      - metrics:
          - description: GPUs that NVML shows, excluded ones too.
            name: nvidia.gpu.device.count
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: '{gpu}'
          - description: 1 for the state that the driver is in, 0 for the others.
            name: nvidia.gpu.driver.status
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: error
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: no_library
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: no_permission
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: not_loaded
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: ok
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: released
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: unresponsive
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.driver.state
                      value:
                        stringValue: version_mismatch
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: "1"
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: unattributed
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: unattributed
    scopeMetrics:
      - metrics:
          - description: GPU-seconds that nobody held. With those that workloads held, they add up to one a second for each GPU.
            name: nvidia.gpu.unallocated.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: The workload's part of hw.energy. An estimate on a shared GPU.
            name: nvidia.gpu.workload.energy
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: unattributed
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: unattributed
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: J
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: train
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: user
        - key: user.name
          value:
            stringValue: train
    scopeMetrics:
      - metrics:
          - description: The workload's part of hw.energy. An estimate on a shared GPU.
            name: nvidia.gpu.workload.energy
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: train
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: user
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
                    - key: user.name
                      value:
                        stringValue: train
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: J
          - description: GPU-seconds held. A holder has the share that its scheduler gave it, and those with none split the rest evenly.
            name: nvidia.gpu.workload.gpu.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: train
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: user
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
                    - key: user.name
                      value:
                        stringValue: train
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: GPU memory that the workload's processes hold on the device.
            name: nvidia.gpu.workload.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1333788672"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: train
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: user
                    - key: user.name
                      value:
                        stringValue: train
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: "7312"
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: slurm_job
        - key: slurm.job.id
          value:
            stringValue: "7312"
        - key: user.name
          value:
            stringValue: train
    scopeMetrics:
      - metrics:
          - description: The workload's part of hw.energy. An estimate on a shared GPU.
            name: nvidia.gpu.workload.energy
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: slurm_job
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
                    - key: user.name
                      value:
                        stringValue: train
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: J
          - description: GPU-seconds held. A holder has the share that its scheduler gave it, and those with none split the rest evenly.
            name: nvidia.gpu.workload.gpu.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: slurm_job
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
                    - key: user.name
                      value:
                        stringValue: train
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: GPU memory that the workload's processes hold on the device.
            name: nvidia.gpu.workload.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "10255073280"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: slurm_job
                    - key: user.name
                      value:
                        stringValue: train
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: train
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: user
        - key: process.creation.time
          value:
            stringValue: "2026-01-01T01:08:23.000Z"
        - key: process.executable.name
          value:
            stringValue: memhog
        - key: process.executable.path
          value:
            stringValue: /opt/tools/memhog
        - key: process.owner
          value:
            stringValue: train
        - key: process.pid
          value:
            intValue: "4103"
        - key: user.name
          value:
            stringValue: train
    scopeMetrics:
      - metrics:
          - description: CPU time, user and system, used by the process since it was first reported.
            name: nvidia.gpu.process.cpu.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: train
                    - key: process.executable.name
                      value:
                        stringValue: memhog
                    - key: process.pid
                      value:
                        intValue: "4103"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Resident host memory of the process.
            name: nvidia.gpu.process.host_memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "134217728"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: train
                    - key: process.executable.name
                      value:
                        stringValue: memhog
                    - key: process.pid
                      value:
                        intValue: "4103"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory that the process holds on the device.
            name: nvidia.gpu.process.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1333788672"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: train
                    - key: process.executable.name
                      value:
                        stringValue: memhog
                    - key: process.pid
                      value:
                        intValue: "4103"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: "7312"
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: slurm_job
        - key: process.creation.time
          value:
            stringValue: "2026-01-01T01:08:21.000Z"
        - key: process.executable.name
          value:
            stringValue: python3.12
        - key: process.executable.path
          value:
            stringValue: /usr/bin/python3.12
        - key: process.owner
          value:
            stringValue: train
        - key: process.pid
          value:
            intValue: "4101"
        - key: slurm.job.id
          value:
            stringValue: "7312"
        - key: user.name
          value:
            stringValue: train
    scopeMetrics:
      - metrics:
          - description: CPU time, user and system, used by the process since it was first reported.
            name: nvidia.gpu.process.cpu.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: process.executable.name
                      value:
                        stringValue: python3.12
                    - key: process.pid
                      value:
                        intValue: "4101"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Resident host memory of the process.
            name: nvidia.gpu.process.host_memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "4294967296"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: process.executable.name
                      value:
                        stringValue: python3.12
                    - key: process.pid
                      value:
                        intValue: "4101"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory that the process holds on the device.
            name: nvidia.gpu.process.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "7847542784"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: process.executable.name
                      value:
                        stringValue: python3.12
                    - key: process.pid
                      value:
                        intValue: "4101"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: "7312"
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: slurm_job
        - key: process.creation.time
          value:
            stringValue: "2026-01-01T01:08:22.000Z"
        - key: process.executable.name
          value:
            stringValue: python3.12
        - key: process.executable.path
          value:
            stringValue: /usr/bin/python3.12
        - key: process.owner
          value:
            stringValue: train
        - key: process.pid
          value:
            intValue: "4102"
        - key: slurm.job.id
          value:
            stringValue: "7312"
        - key: user.name
          value:
            stringValue: train
    scopeMetrics:
      - metrics:
          - description: CPU time, user and system, used by the process since it was first reported.
            name: nvidia.gpu.process.cpu.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: process.executable.name
                      value:
                        stringValue: python3.12
                    - key: process.pid
                      value:
                        intValue: "4102"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Resident host memory of the process.
            name: nvidia.gpu.process.host_memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1073741824"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: process.executable.name
                      value:
                        stringValue: python3.12
                    - key: process.pid
                      value:
                        intValue: "4102"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory that the process holds on the device.
            name: nvidia.gpu.process.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "2407530496"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: "7312"
                    - key: process.executable.name
                      value:
                        stringValue: python3.12
                    - key: process.pid
                      value:
                        intValue: "4102"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: hw.driver_version
          value:
            stringValue: 590.48.01
        - key: hw.firmware_version
          value:
            stringValue: 96.00.A5.00.01
        - key: hw.id
          value:
            stringValue: GPU-51a01100-0000-4000-8000-000000000000
        - key: hw.model
          value:
            stringValue: Simulated H100 80GB HBM3
        - key: hw.name
          value:
            stringValue: Simulated H100 80GB HBM3
        - key: hw.vendor
          value:
            stringValue: NVIDIA
        - key: nvidia.gpu.architecture
          value:
            stringValue: hopper
        - key: nvidia.gpu.index
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.enabled
          value:
            boolValue: true
        - key: nvidia.gpu.minor_number
          value:
            intValue: "0"
        - key: nvidia.gpu.pci.bus_id
          value:
            stringValue: "00000000:00:09.0"
    scopeMetrics:
      - metrics:
          - description: Energy used by the GPU board.
            name: hw.energy
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: J
          - description: A GPU's ECC errors since the driver was loaded, and those of a network port's error counters that are above 0.
            name: hw.errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: corrected
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: uncorrected
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: GPU memory in all.
            name: hw.gpu.memory.limit
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "85520809984"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory in use, without the driver's reservation.
            name: hw.gpu.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "11665408000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory in use over GPU memory in all.
            gauge:
              dataPoints:
                - asDouble: 0.1364043207984404
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: hw.gpu.memory.utilization
            unit: "1"
          - description: Power drawn by the GPU board.
            gauge:
              dataPoints:
                - asDouble: 432.21
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: hw.power
            unit: W
          - description: 1 for the verdict on a GPU or a network port, 0 for the other states.
            name: hw.status
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.state
                      value:
                        stringValue: degraded
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.state
                      value:
                        stringValue: failed
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.state
                      value:
                        stringValue: ok
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.state
                      value:
                        stringValue: predicted_failure
                    - key: hw.type
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: "1"
          - description: Temperature.
            gauge:
              dataPoints:
                - asDouble: 53
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.sensor_location
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 58
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.sensor_location
                      value:
                        stringValue: memory
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: hw.temperature
            unit: Cel
          - description: BAR1 address space in all.
            name: nvidia.gpu.bar1.limit
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "137438953472"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: BAR1 address space in use.
            name: nvidia.gpu.bar1.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "85019590656"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Clock frequency.
            gauge:
              dataPoints:
                - asInt: "1980000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: graphics
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "2619000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: memory
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1980000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: sm
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1545000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: video
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.clock.frequency
            unit: Hz
          - description: Highest clock frequency.
            gauge:
              dataPoints:
                - asInt: "1980000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: graphics
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "2619000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: memory
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1980000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: sm
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1545000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: video
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.clock.limit
            unit: Hz
          - description: ECC errors since the driver was loaded, by location.
            name: nvidia.gpu.ecc.errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: corrected
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.ecc.location
                      value:
                        stringValue: dram
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: uncorrected
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.ecc.location
                      value:
                        stringValue: dram
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: ECC errors over the GPU's life.
            name: nvidia.gpu.ecc.lifetime_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: corrected
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: uncorrected
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Always 1. Carries the device's resource attributes, for joins.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.driver_version
                      value:
                        stringValue: 590.48.01
                    - key: hw.firmware_version
                      value:
                        stringValue: 96.00.A5.00.01
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.model
                      value:
                        stringValue: Simulated H100 80GB HBM3
                    - key: hw.name
                      value:
                        stringValue: Simulated H100 80GB HBM3
                    - key: hw.vendor
                      value:
                        stringValue: NVIDIA
                    - key: nvidia.gpu.architecture
                      value:
                        stringValue: hopper
                    - key: nvidia.gpu.index
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.enabled
                      value:
                        boolValue: true
                    - key: nvidia.gpu.minor_number
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.pci.bus_id
                      value:
                        stringValue: "00000000:00:09.0"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.info
            unit: '{info}'
          - description: GPU memory that can still be allocated.
            name: nvidia.gpu.memory.free
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "73353134080"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Highest GPU memory usage sampled in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asInt: "11665408000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.memory.peak
            unit: By
          - description: Time with GPU memory usage at or over memory_pressure_threshold.
            name: nvidia.gpu.memory.pressure.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: GPU memory reserved by the driver and firmware.
            name: nvidia.gpu.memory.reserved
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "502267904"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: PCIe errors, as the driver counts them.
            name: nvidia.gpu.pcie.errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: correctable
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: fatal
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: non_fatal
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: recovery
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "9"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: replay
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: replay_rollover
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: PCIe generation. An idle GPU may drop to a lower one.
            gauge:
              dataPoints:
                - asInt: "5"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.link.bound
                      value:
                        stringValue: current
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "5"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.link.bound
                      value:
                        stringValue: max
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.pcie.link.generation
            unit: '{generation}'
          - description: PCIe link width.
            gauge:
              dataPoints:
                - asInt: "16"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.link.bound
                      value:
                        stringValue: current
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "16"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.link.bound
                      value:
                        stringValue: max
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.pcie.link.width
            unit: '{lane}'
          - description: 'PCIe traffic: the mean since the last collection from Hopper on, else a 20 ms sample.'
            gauge:
              dataPoints:
                - asDouble: 1.9651584e+07
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: network.io.direction
                      value:
                        stringValue: receive
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 9.358336e+06
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: network.io.direction
                      value:
                        stringValue: transmit
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.pcie.throughput
            unit: By/s
          - description: Performance state, from 0 (fastest) to 15.
            gauge:
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.performance_state
            unit: '{state}'
          - description: The power limit as shipped.
            gauge:
              dataPoints:
                - asDouble: 700
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.power.default_limit
            unit: W
          - description: The power limit in force.
            gauge:
              dataPoints:
                - asDouble: 700
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.power.limit
            unit: W
          - description: Highest power sample in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asDouble: 432.21
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.power.peak
            unit: W
          - description: Degrees left before the GPU slows down, negative past that point.
            gauge:
              dataPoints:
                - asDouble: 24
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.temperature.margin
            unit: Cel
          - description: Time with the clocks held down, by reason, from the sampled flags.
            name: nvidia.gpu.throttle.reason.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.throttle.reason
                      value:
                        stringValue: hw_power_brake
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.throttle.reason
                      value:
                        stringValue: hw_slowdown
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.throttle.reason
                      value:
                        stringValue: hw_thermal
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.throttle.reason
                      value:
                        stringValue: sw_power_cap
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.throttle.reason
                      value:
                        stringValue: sw_thermal
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.throttle.reason
                      value:
                        stringValue: sync_boost
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Time with the clocks held down for any reason of nvidia.gpu.throttle.reason.time.
            name: nvidia.gpu.throttle.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Time with the clocks held down, by policy, from the driver's own counters.
            name: nvidia.gpu.violation.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.violation.policy
                      value:
                        stringValue: board_limit
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.violation.policy
                      value:
                        stringValue: power
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.violation.policy
                      value:
                        stringValue: reliability
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.violation.policy
                      value:
                        stringValue: sync_boost
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.violation.policy
                      value:
                        stringValue: thermal
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: XIDs by class. With a state directory, the counts go on across a restart.
            name: nvidia.gpu.xid.errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.xid.class
                      value:
                        stringValue: application
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.xid.class
                      value:
                        stringValue: fatal
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: nvidia.gpu.xid.class
                      value:
                        stringValue: warning
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: '{error}'
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: hw.driver_version
          value:
            stringValue: 590.48.01
        - key: hw.firmware_version
          value:
            stringValue: 96.00.A5.00.01
        - key: hw.id
          value:
            stringValue: MIG-51a01100-0000-4000-8000-000000000000
        - key: hw.model
          value:
            stringValue: Simulated H100 80GB HBM3
        - key: hw.name
          value:
            stringValue: Simulated H100 80GB HBM3 MIG 3g.40gb
        - key: hw.parent
          value:
            stringValue: GPU-51a01100-0000-4000-8000-000000000000
        - key: hw.vendor
          value:
            stringValue: NVIDIA
        - key: nvidia.gpu.architecture
          value:
            stringValue: hopper
        - key: nvidia.gpu.index
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.compute_instance_id
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.gpu_instance_id
          value:
            intValue: "2"
        - key: nvidia.gpu.mig.profile
          value:
            stringValue: 3g.40gb
        - key: nvidia.gpu.minor_number
          value:
            intValue: "0"
        - key: nvidia.gpu.pci.bus_id
          value:
            stringValue: "00000000:00:09.0"
    scopeMetrics:
      - metrics:
          - description: Always 1. Carries the device's resource attributes, for joins.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.driver_version
                      value:
                        stringValue: 590.48.01
                    - key: hw.firmware_version
                      value:
                        stringValue: 96.00.A5.00.01
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                    - key: hw.model
                      value:
                        stringValue: Simulated H100 80GB HBM3
                    - key: hw.name
                      value:
                        stringValue: Simulated H100 80GB HBM3 MIG 3g.40gb
                    - key: hw.parent
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.vendor
                      value:
                        stringValue: NVIDIA
                    - key: nvidia.gpu.architecture
                      value:
                        stringValue: hopper
                    - key: nvidia.gpu.index
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.compute_instance_id
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.gpu_instance_id
                      value:
                        intValue: "2"
                    - key: nvidia.gpu.mig.profile
                      value:
                        stringValue: 3g.40gb
                    - key: nvidia.gpu.minor_number
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.pci.bus_id
                      value:
                        stringValue: "00000000:00:09.0"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.info
            unit: '{info}'
          - description: Memory that can still be allocated on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.free
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "30783045632"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Memory of the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.limit
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "42412802048"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Highest memory usage sampled on the GPU instance in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asInt: "11629756416"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.memory.peak
            unit: By
          - description: Time with the GPU instance's memory usage at or over memory_pressure_threshold.
            name: nvidia.gpu.mig.memory.pressure.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Memory in use on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "11629756416"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: The MIG device's share of the GPU's compute slices.
            gauge:
              dataPoints:
                - asDouble: 0.42857142857142855
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.share
            unit: "1"
          - description: Processes on the device, whatever processes.limit says.
            name: nvidia.gpu.process.count
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "3"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: '{process}'
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: hw.driver_version
          value:
            stringValue: 590.48.01
        - key: hw.firmware_version
          value:
            stringValue: 96.00.A5.00.01
        - key: hw.id
          value:
            stringValue: MIG-51a01100-0000-4000-8000-000000000001
        - key: hw.model
          value:
            stringValue: Simulated H100 80GB HBM3
        - key: hw.name
          value:
            stringValue: Simulated H100 80GB HBM3 MIG 2g.20gb
        - key: hw.parent
          value:
            stringValue: GPU-51a01100-0000-4000-8000-000000000000
        - key: hw.vendor
          value:
            stringValue: NVIDIA
        - key: nvidia.gpu.architecture
          value:
            stringValue: hopper
        - key: nvidia.gpu.index
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.compute_instance_id
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.gpu_instance_id
          value:
            intValue: "3"
        - key: nvidia.gpu.mig.profile
          value:
            stringValue: 2g.20gb
        - key: nvidia.gpu.minor_number
          value:
            intValue: "0"
        - key: nvidia.gpu.pci.bus_id
          value:
            stringValue: "00000000:00:09.0"
    scopeMetrics:
      - metrics:
          - description: Always 1. Carries the device's resource attributes, for joins.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.driver_version
                      value:
                        stringValue: 590.48.01
                    - key: hw.firmware_version
                      value:
                        stringValue: 96.00.A5.00.01
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                    - key: hw.model
                      value:
                        stringValue: Simulated H100 80GB HBM3
                    - key: hw.name
                      value:
                        stringValue: Simulated H100 80GB HBM3 MIG 2g.20gb
                    - key: hw.parent
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.vendor
                      value:
                        stringValue: NVIDIA
                    - key: nvidia.gpu.architecture
                      value:
                        stringValue: hopper
                    - key: nvidia.gpu.index
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.compute_instance_id
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.gpu_instance_id
                      value:
                        intValue: "3"
                    - key: nvidia.gpu.mig.profile
                      value:
                        stringValue: 2g.20gb
                    - key: nvidia.gpu.minor_number
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.pci.bus_id
                      value:
                        stringValue: "00000000:00:09.0"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.info
            unit: '{info}'
          - description: Memory that can still be allocated on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.free
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "21054357504"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Memory of the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.limit
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "21072183296"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Highest memory usage sampled on the GPU instance in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asInt: "17825792"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.memory.peak
            unit: By
          - description: Time with the GPU instance's memory usage at or over memory_pressure_threshold.
            name: nvidia.gpu.mig.memory.pressure.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Memory in use on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "17825792"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: The MIG device's share of the GPU's compute slices.
            gauge:
              dataPoints:
                - asDouble: 0.2857142857142857
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.share
            unit: "1"
          - description: Processes on the device, whatever processes.limit says.
            name: nvidia.gpu.process.count
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000001
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: '{process}'
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: hw.driver_version
          value:
            stringValue: 590.48.01
        - key: hw.firmware_version
          value:
            stringValue: 96.00.A5.00.01
        - key: hw.id
          value:
            stringValue: MIG-51a01100-0000-4000-8000-000000000002
        - key: hw.model
          value:
            stringValue: Simulated H100 80GB HBM3
        - key: hw.name
          value:
            stringValue: Simulated H100 80GB HBM3 MIG 1g.10gb
        - key: hw.parent
          value:
            stringValue: GPU-51a01100-0000-4000-8000-000000000000
        - key: hw.vendor
          value:
            stringValue: NVIDIA
        - key: nvidia.gpu.architecture
          value:
            stringValue: hopper
        - key: nvidia.gpu.index
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.compute_instance_id
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.gpu_instance_id
          value:
            intValue: "9"
        - key: nvidia.gpu.mig.profile
          value:
            stringValue: 1g.10gb
        - key: nvidia.gpu.minor_number
          value:
            intValue: "0"
        - key: nvidia.gpu.pci.bus_id
          value:
            stringValue: "00000000:00:09.0"
    scopeMetrics:
      - metrics:
          - description: Always 1. Carries the device's resource attributes, for joins.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.driver_version
                      value:
                        stringValue: 590.48.01
                    - key: hw.firmware_version
                      value:
                        stringValue: 96.00.A5.00.01
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                    - key: hw.model
                      value:
                        stringValue: Simulated H100 80GB HBM3
                    - key: hw.name
                      value:
                        stringValue: Simulated H100 80GB HBM3 MIG 1g.10gb
                    - key: hw.parent
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.vendor
                      value:
                        stringValue: NVIDIA
                    - key: nvidia.gpu.architecture
                      value:
                        stringValue: hopper
                    - key: nvidia.gpu.index
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.compute_instance_id
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.gpu_instance_id
                      value:
                        intValue: "9"
                    - key: nvidia.gpu.mig.profile
                      value:
                        stringValue: 1g.10gb
                    - key: nvidia.gpu.minor_number
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.pci.bus_id
                      value:
                        stringValue: "00000000:00:09.0"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.info
            unit: '{info}'
          - description: Memory that can still be allocated on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.free
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "10459545600"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Memory of the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.limit
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "10468982784"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Highest memory usage sampled on the GPU instance in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asInt: "9437184"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.memory.peak
            unit: By
          - description: Time with the GPU instance's memory usage at or over memory_pressure_threshold.
            name: nvidia.gpu.mig.memory.pressure.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Memory in use on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "9437184"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: The MIG device's share of the GPU's compute slices.
            gauge:
              dataPoints:
                - asDouble: 0.14285714285714285
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.share
            unit: "1"
          - description: Processes on the device, whatever processes.limit says.
            name: nvidia.gpu.process.count
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000002
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: '{process}'
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: node-1
        - key: hw.driver_version
          value:
            stringValue: 590.48.01
        - key: hw.firmware_version
          value:
            stringValue: 96.00.A5.00.01
        - key: hw.id
          value:
            stringValue: MIG-51a01100-0000-4000-8000-000000000003
        - key: hw.model
          value:
            stringValue: Simulated H100 80GB HBM3
        - key: hw.name
          value:
            stringValue: Simulated H100 80GB HBM3 MIG 1g.10gb
        - key: hw.parent
          value:
            stringValue: GPU-51a01100-0000-4000-8000-000000000000
        - key: hw.vendor
          value:
            stringValue: NVIDIA
        - key: nvidia.gpu.architecture
          value:
            stringValue: hopper
        - key: nvidia.gpu.index
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.compute_instance_id
          value:
            intValue: "0"
        - key: nvidia.gpu.mig.gpu_instance_id
          value:
            intValue: "10"
        - key: nvidia.gpu.mig.profile
          value:
            stringValue: 1g.10gb
        - key: nvidia.gpu.minor_number
          value:
            intValue: "0"
        - key: nvidia.gpu.pci.bus_id
          value:
            stringValue: "00000000:00:09.0"
    scopeMetrics:
      - metrics:
          - description: Always 1. Carries the device's resource attributes, for joins.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.driver_version
                      value:
                        stringValue: 590.48.01
                    - key: hw.firmware_version
                      value:
                        stringValue: 96.00.A5.00.01
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                    - key: hw.model
                      value:
                        stringValue: Simulated H100 80GB HBM3
                    - key: hw.name
                      value:
                        stringValue: Simulated H100 80GB HBM3 MIG 1g.10gb
                    - key: hw.parent
                      value:
                        stringValue: GPU-51a01100-0000-4000-8000-000000000000
                    - key: hw.vendor
                      value:
                        stringValue: NVIDIA
                    - key: nvidia.gpu.architecture
                      value:
                        stringValue: hopper
                    - key: nvidia.gpu.index
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.compute_instance_id
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.mig.gpu_instance_id
                      value:
                        intValue: "10"
                    - key: nvidia.gpu.mig.profile
                      value:
                        stringValue: 1g.10gb
                    - key: nvidia.gpu.minor_number
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.pci.bus_id
                      value:
                        stringValue: "00000000:00:09.0"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.info
            unit: '{info}'
          - description: Memory that can still be allocated on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.free
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "10459545600"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Memory of the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.limit
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "10468982784"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Highest memory usage sampled on the GPU instance in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asInt: "9437184"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.memory.peak
            unit: By
          - description: Time with the GPU instance's memory usage at or over memory_pressure_threshold.
            name: nvidia.gpu.mig.memory.pressure.time
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Memory in use on the MIG device's GPU instance.
            name: nvidia.gpu.mig.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "9437184"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: The MIG device's share of the GPU's compute slices.
            gauge:
              dataPoints:
                - asDouble: 0.14285714285714285
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.mig.share
            unit: "1"
          - description: Processes on the device, whatever processes.limit says.
            name: nvidia.gpu.process.count
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: MIG-51a01100-0000-4000-8000-000000000003
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: '{process}'
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
