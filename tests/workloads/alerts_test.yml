# For `promtool test rules`. PID 1 has every trouble, PID 2 only warms up, and PID 3 has ended.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'jitsnoop_process_compiler{pid="1",state="stopped"}', values: 1+0x30}
      - {series: 'jitsnoop_process_compiler{pid="2",state="on"}', values: 1+0x30}
      - {series: 'jitsnoop_process_compiler{pid="3",state="stopped"}', values: 1+0x30}
      - {series: 'jitsnoop_process_ended{pid="1"}', values: 0+0x30}
      - {series: 'jitsnoop_process_ended{pid="3"}', values: 1+0x30}
      - {series: 'jitsnoop_process_code_heap_used_bytes{pid="1",heap="a"}', values: 95+0x30}
      - {series: 'jitsnoop_process_code_heap_capacity_bytes{pid="1",heap="a"}', values: 100+0x30}
      - {series: 'jitsnoop_process_code_heap_used_bytes{pid="2",heap="a"}', values: 50+0x30}
      - {series: 'jitsnoop_process_code_heap_capacity_bytes{pid="2",heap="a"}', values: 100+0x30}
      - {series: 'jitsnoop_process_deopts_total{pid="1"}', values: 0+600x30}
      - {series: 'jitsnoop_process_deopts_total{pid="2"}', values: 0+900x3 3000+5x26}
      - {series: jitsnoop_lost_events_total, values: 0+0x25 7+0x4}
    promql_expr_test:
      - expr: count by (alertname, pid) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="JitCompilerStopped",pid="1"}', value: 1}
          - {labels: '{alertname="JitCodeCacheNearlyFull",pid="1"}', value: 1}
          - {labels: '{alertname="JitDeoptimisesConstantly",pid="1"}', value: 1}
          - {labels: '{alertname="JitsnoopLosesEvents"}', value: 1}
