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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
        - key: container.id
          value:
            stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: container
    scopeMetrics:
      - metrics:
          - description: GPU-seconds of work of the workload's busiest engine, video included.
            name: nvidia.gpu.workload.busy.time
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: container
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: container
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: container
                    - key: nvidia.gpu.workload.since
                      value:
                        stringValue: "2026-01-01T00:00:00.000Z"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: GPU memory that the workload's processes hold on the device.
            name: nvidia.gpu.workload.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1073741824"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: container
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Fraction of time since the last collection that the workload had work on its busiest engine, video included.
            gauge:
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: nvidia.gpu.workload.kind
                      value:
                        stringValue: container
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.workload.utilization
            unit: "1"
        scope:
          name: github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver
          version: latest
  - resource:
      attributes:
        - key: container.id
          value:
            stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
        - key: host.name
          value:
            stringValue: node-1
        - key: nvidia.gpu.workload.id
          value:
            stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
        - key: nvidia.gpu.workload.kind
          value:
            stringValue: container
        - key: process.creation.time
          value:
            stringValue: "2026-01-01T01:08:25.000Z"
        - key: process.executable.name
          value:
            stringValue: model-server
        - key: process.executable.path
          value:
            stringValue: /opt/serve/bin/model-server
        - key: process.owner
          value:
            stringValue: serve
        - key: process.pid
          value:
            intValue: "4105"
        - key: process.vpid
          value:
            intValue: "1"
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
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: process.executable.name
                      value:
                        stringValue: model-server
                    - key: process.pid
                      value:
                        intValue: "4105"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Resident host memory of the process.
            name: nvidia.gpu.process.host_memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "2147483648"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: process.executable.name
                      value:
                        stringValue: model-server
                    - key: process.pid
                      value:
                        intValue: "4105"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory that the process holds on the device.
            name: nvidia.gpu.process.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1073741824"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: process.executable.name
                      value:
                        stringValue: model-server
                    - key: process.pid
                      value:
                        intValue: "4105"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Fraction of time since the last collection that the process had work on the device.
            gauge:
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.gpu.task
                      value:
                        stringValue: decoder
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: process.executable.name
                      value:
                        stringValue: model-server
                    - key: process.pid
                      value:
                        intValue: "4105"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.gpu.task
                      value:
                        stringValue: encoder
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: process.executable.name
                      value:
                        stringValue: model-server
                    - key: process.pid
                      value:
                        intValue: "4105"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.gpu.task
                      value:
                        stringValue: general
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.workload.id
                      value:
                        stringValue: 24c458cfb46d9a456d314c7897601e51578e43c1f9dc007adf1a745bbc15e0f5
                    - key: process.executable.name
                      value:
                        stringValue: model-server
                    - key: process.pid
                      value:
                        intValue: "4105"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.process.utilization
            unit: "1"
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
            stringValue: 470.256.02
        - key: hw.firmware_version
          value:
            stringValue: 90.04.96.00.02
        - key: hw.id
          value:
            stringValue: GPU-51a00004-0000-4000-8000-000000000000
        - key: hw.model
          value:
            stringValue: Simulated Tesla T4
        - key: hw.name
          value:
            stringValue: Simulated Tesla T4
        - key: hw.vendor
          value:
            stringValue: NVIDIA
        - key: nvidia.gpu.architecture
          value:
            stringValue: turing
        - key: nvidia.gpu.index
          value:
            intValue: "0"
        - key: nvidia.gpu.minor_number
          value:
            intValue: "0"
        - key: nvidia.gpu.pci.bus_id
          value:
            stringValue: 00000000:00:1E.0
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                - asInt: "16106127360"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory in use, without the driver's reservation.
            name: hw.gpu.memory.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1543503872"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU memory in use over GPU memory in all.
            gauge:
              dataPoints:
                - asDouble: 0.09583333333333334
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: hw.gpu.memory.utilization
            unit: "1"
          - description: Fraction of time that the engine had work.
            gauge:
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.gpu.task
                      value:
                        stringValue: decoder
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.gpu.task
                      value:
                        stringValue: encoder
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.gpu.task
                      value:
                        stringValue: general
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: hw.gpu.utilization
            unit: "1"
          - description: Power drawn by the GPU board.
            gauge:
              dataPoints:
                - asDouble: 33.51
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                - asDouble: 33
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: hw.sensor_location
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: hw.temperature
            unit: Cel
          - description: Temperature at which the GPU protects itself.
            gauge:
              dataPoints:
                - asDouble: 96
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: hw.limit_type
                      value:
                        stringValue: high.critical
                    - key: hw.sensor_location
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 93
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: hw.limit_type
                      value:
                        stringValue: high.degraded
                    - key: hw.sensor_location
                      value:
                        stringValue: gpu
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: hw.temperature.limit
            unit: Cel
          - description: BAR1 address space in all.
            name: nvidia.gpu.bar1.limit
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "268435456"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: BAR1 address space in use.
            name: nvidia.gpu.bar1.usage
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "2097152"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: GPU-seconds with work. A MIG device's are scaled by its GPU instance's share.
            name: nvidia.gpu.busy.time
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Clock frequency.
            gauge:
              dataPoints:
                - asInt: "1590000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: graphics
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "5000000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: memory
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1590000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: sm
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1470000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                - asInt: "1590000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: graphics
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "5001000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: memory
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1590000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.clock.domain
                      value:
                        stringValue: sm
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "1470000000"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.ecc.location
                      value:
                        stringValue: dram
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.ecc.location
                      value:
                        stringValue: sram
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.ecc.location
                      value:
                        stringValue: sram
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: ECC errors over the GPU's life.
            name: nvidia.gpu.ecc.lifetime_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: corrected
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: 470.256.02
                    - key: hw.firmware_version
                      value:
                        stringValue: 90.04.96.00.02
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: hw.model
                      value:
                        stringValue: Simulated Tesla T4
                    - key: hw.name
                      value:
                        stringValue: Simulated Tesla T4
                    - key: hw.vendor
                      value:
                        stringValue: NVIDIA
                    - key: nvidia.gpu.architecture
                      value:
                        stringValue: turing
                    - key: nvidia.gpu.index
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.minor_number
                      value:
                        intValue: "0"
                    - key: nvidia.gpu.pci.bus_id
                      value:
                        stringValue: 00000000:00:1E.0
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.info
            unit: '{info}'
          - description: Fraction of time since the last collection that GPU memory was being read or written.
            gauge:
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.memory.bandwidth.utilization
            unit: "1"
          - description: Highest memory bandwidth utilization sample in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.memory.bandwidth.utilization.peak
            unit: "1"
          - description: GPU memory that can still be allocated.
            name: nvidia.gpu.memory.free
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "14562623488"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: By
          - description: Highest GPU memory usage sampled in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asInt: "1543503872"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: PCIe errors, as the driver counts them.
            name: nvidia.gpu.pcie.errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: replay
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: PCIe generation. An idle GPU may drop to a lower one.
            gauge:
              dataPoints:
                - asInt: "3"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: nvidia.gpu.link.bound
                      value:
                        stringValue: current
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "3"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                - asInt: "8"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                - asDouble: 299008
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                    - key: network.io.direction
                      value:
                        stringValue: receive
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asDouble: 449536
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.performance_state
            unit: '{state}'
          - description: The power limit as shipped.
            gauge:
              dataPoints:
                - asDouble: 70
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.power.default_limit
            unit: W
          - description: The power limit in force.
            gauge:
              dataPoints:
                - asDouble: 70
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.power.limit
            unit: W
          - description: Highest power sample in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asDouble: 33.51
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.power.peak
            unit: W
          - description: Processes on the device, whatever processes.limit says.
            name: nvidia.gpu.process.count
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            unit: '{process}'
          - description: Memory pages retired after errors (before Ampere).
            name: nvidia.gpu.retired_pages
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{page}'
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: s
          - description: Highest utilization sample in the last minute, or since the last collection if that is longer.
            gauge:
              dataPoints:
                - asDouble: 0
                  attributes:
                    - key: host.name
                      value:
                        stringValue: node-1
                    - key: hw.id
                      value:
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
            name: nvidia.gpu.utilization.peak
            unit: "1"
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
                        stringValue: GPU-51a00004-0000-4000-8000-000000000000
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
