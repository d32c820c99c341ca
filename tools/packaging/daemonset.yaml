# jitsnoop on every node of a Kubernetes cluster, 1.30 or later. docs/kubernetes.md has the steps:
# set the image, apply this, and make the secret.
apiVersion: v1
kind: Namespace
metadata:
  name: jitsnoop
  labels:
    # The stricter levels forbid hostPID, hostPath and the capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jitsnoop
  namespace: jitsnoop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jitsnoop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jitsnoop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7117"
        profiles.grafana.com/cpu.scrape: "true"
        profiles.grafana.com/cpu.port: "7117"
        parca.dev/scrape: "true"
        parca.dev/port: "7117"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: record
          image: localhost/jitsnoop:0.1.0
          args: [record, -a, --sample, --share-samples, -o, /data/recording, --append,
                 --max-size, 1G, --interval, "10"]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The default profiles keep a container from reading other processes.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
            capabilities:
              drop: [ALL]
              # SYS_ADMIN is for classic uprobes, and for sampling where kernel.perf_event_paranoid
              # is above 2. docs/kubernetes.md tells when it can go.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, LEASE, SYSLOG,
                    SYS_ADMIN]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
        - name: serve
          image: localhost/jitsnoop:0.1.0
          args: [serve, -i, /data/recording, --listen, "0.0.0.0:7117"]
          env:
            - name: JITSNOOP_TOKEN
              valueFrom:
                secretKeyRef: {name: jitsnoop, key: token}
          ports:
            - {name: http, containerPort: 7117}
          readinessProbe:
            tcpSocket: {port: http}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {cpu: "1", memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 2Gi}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: pods
          hostPath: {path: /var/log/pods, type: Directory}
