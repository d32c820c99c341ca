# Example alerts on jitsnoop's metrics. Name this file under `rule_files` in prometheus.yml.
groups:
  - name: jitsnoop
    rules:
      - alert: JitCompilerStopped
        expr: jitsnoop_process_compiler{state="stopped"} unless ignoring(state) jitsnoop_process_ended == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "PID {{ $labels.pid }} has stopped compiling, as its code cache is full"

      - alert: JitCodeCacheNearlyFull
        expr: >
          sum without(heap) (jitsnoop_process_code_heap_used_bytes)
          / sum without(heap) (jitsnoop_process_code_heap_capacity_bytes) > 0.9
          unless jitsnoop_process_ended == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "PID {{ $labels.pid }} has used over 90% of its code cache"

      # A process that warms up deoptimises too, but not for this long.
      - alert: JitDeoptimisesConstantly
        expr: rate(jitsnoop_process_deopts_total[5m]) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "PID {{ $labels.pid }} keeps deoptimising; `jitsnoop health` tells where"

      - alert: JitsnoopLosesEvents
        expr: increase(jitsnoop_lost_events_total[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "jitsnoop has lost events, so some code lacks names; raise --ring-size"
