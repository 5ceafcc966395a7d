apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: otelcol-gpu
  labels:
    app.kubernetes.io/name: otelcol-gpu
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: otelcol-gpu
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: otelcol-gpu
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # The GPU Operator changes this label, and waits for the pod to go, before it touches MIG or the driver.
      # It looks only in nodeSelector, so an affinity will not do.
      nodeSelector:
        nvidia.com/gpu.deploy.client: "true"
      # Nodes whose GPUs go to virtual machines have that label too, but no Container Toolkit, so the pod cannot start.
      # Only they have a value in this one. A driver upgrade leaves it empty on the others.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: nvidia.com/gpu.deploy.sandbox-validator, operator: DoesNotExist}]
              - matchExpressions: [{key: nvidia.com/gpu.deploy.sandbox-validator, operator: In, values: [""]}]
      # A node that is tainted for a sick GPU must still be watched.
      tolerations:
        - operator: Exists
      # A full node must still get the pod, and must not evict it.
      priorityClassName: system-node-critical
      runtimeClassName: nvidia
      # The driver names processes by their PIDs on the host.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        # A /proc with hidepid shows every process to this group, unless it names another.
        supplementalGroups: [0]
      containers:
        - name: collector
          image: otelcol-gpu
          args:
            - --config=/etc/otelcol-gpu/config.yaml
            - --config=/conf/node.yaml
          env:
            - name: OTELCOL_GPU_HOST_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: GOMEMLIMIT, value: 150MiB}
            # NVML and every GPU, with none taken from the scheduler.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          ports:
            - {name: metrics, containerPort: 9464}
            - {name: health, containerPort: 13133}
            - {name: telemetry, containerPort: 8888}
          # The health check does not depend on the driver: a restart would cure nothing.
          livenessProbe:
            httpGet: {path: /, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 96Mi}
            limits: {cpu: 500m, memory: 256Mi}
          securityContext:
            # The kubelet's socket belongs to root, and Kubernetes gives added capabilities to no other user.
            runAsUser: 0
            # In a group that root's processes do not have, it can read the memory of none of them,
            # and the kernel refuses before AppArmor is asked and logs a denial.
            runAsGroup: 65534
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [SYSLOG] # XIDs from the kernel log.
          volumeMounts:
            - {name: config, mountPath: /conf, readOnly: true}
            - {name: proc, mountPath: /host/proc, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: pci, mountPath: /host/sys/bus/pci/devices, readOnly: true}
            - {name: classes, mountPath: /host/sys/class, readOnly: true}
            - {name: devices, mountPath: /host/sys/devices, readOnly: true}
            - {name: passwd, mountPath: /host/etc/passwd, readOnly: true}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            - {name: pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: pod-resources, mountPath: /host/var/lib/kubelet/pod-resources, readOnly: true}
            - {name: device-plugins, mountPath: /host/var/lib/kubelet/device-plugins, readOnly: true}
            - {name: dra-driver, mountPath: /host/var/lib/kubelet/plugins/gpu.nvidia.com, readOnly: true}
            - {name: release, mountPath: /run/otelcol-gpu, readOnly: true}
            - {name: state, mountPath: /var/lib/otelcol-gpu}
            # The same request as NVIDIA_VISIBLE_DEVICES, for a Container Toolkit that is set to take only this form.
            - {name: all-gpus, mountPath: /var/run/nvidia-container-devices/all, readOnly: true}
      volumes:
        - {name: config, configMap: {name: otelcol-gpu}}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: pci, hostPath: {path: /sys/bus/pci/devices, type: Directory}}
        # For the network ports. The folder infiniband comes and goes with its driver, so this is the one above.
        - {name: classes, hostPath: {path: /sys/class, type: Directory}}
        # The entries of pci and classes are links into this.
        - {name: devices, hostPath: {path: /sys/devices, type: Directory}}
        - {name: passwd, hostPath: {path: /etc/passwd, type: File}}
        - {name: container-logs, hostPath: {path: /var/log/containers, type: Directory}}
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: Directory}}
        # The directory, because the kubelet makes a new socket when it restarts.
        - {name: pod-resources, hostPath: {path: /var/lib/kubelet/pod-resources, type: Directory}}
        # These two have checkpoints, which say who has a share or a claim. Each is replaced by a rename, which a mount of
        # the file would miss. Most nodes have no DRA driver, and the folder above its own holds other pods' volumes.
        - {name: device-plugins, hostPath: {path: /var/lib/kubelet/device-plugins, type: DirectoryOrCreate}}
        - {name: dra-driver, hostPath: {path: /var/lib/kubelet/plugins/gpu.nvidia.com, type: DirectoryOrCreate}}
        - {name: release, hostPath: {path: /run/otelcol-gpu, type: DirectoryOrCreate}}
        # It outlasts the pod, and gpuwatch on the node looks there.
        - {name: state, hostPath: {path: /var/lib/otelcol-gpu, type: DirectoryOrCreate}}
        - {name: all-gpus, hostPath: {path: /dev/null, type: CharDevice}}
