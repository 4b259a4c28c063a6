# For promtool test rules, from Prometheus 2.42. Each check of ALERTS lists every alert that fires.
# `3x9` is ten samples, a minute apart, and `stale` is what Prometheus notes when a series goes.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: trouble in one of two clusters, which a good minute does not end
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x17}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x17}
      - {series: 'kafkeel_offline_partitions{cluster="a"}', values: 0 3x4 0 3x3 0x20}
      - {series: 'kafkeel_offline_partitions{cluster="b"}', values: 0x30}
      - {series: 'kafkeel_under_min_isr_partitions{cluster="a"}', values: 0 3x4 0 3x3 0x20}
      - {series: 'kafkeel_under_min_isr_partitions{cluster="b"}', values: 0x30}
      - {series: 'kafkeel_controller_up{cluster="a"}', values: 1 0x4 1 0x3 1x20}
      - {series: 'kafkeel_controller_up{cluster="b"}', values: 1x30}
      - {series: 'kafkeel_log_dir_failed{cluster="a", broker="1", path="/d"}', values: 0 1x4 0 1x3 0x20}
      - {series: 'kafkeel_log_dir_failed{cluster="b", broker="1", path="/d"}', values: 0x30}
      - {series: 'kafkeel_hanging_transactions{cluster="a"}', values: 0 1x4 0 1x3 0x20}
      - {series: 'kafkeel_hanging_transactions{cluster="b"}', values: 0x30}
    promql_expr_test:
      - eval_time: 1m
        expr: &firing count by (alertname, severity, cluster, broker, group, part) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaPartitionsOffline", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaUnderMinIsr", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaNoController", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaLogDirFailed", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaTransactionHangs", severity="page", cluster="a"}', value: 1}
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaPartitionsOffline", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaUnderMinIsr", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaNoController", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaLogDirFailed", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaTransactionHangs", severity="page", cluster="a"}', value: 1}
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaTransactionHangs", severity="page", cluster="a"}', value: 1}
      - {eval_time: 17m, expr: *firing, exp_samples: []}
    alert_rule_test:
      - eval_time: 5m
        alertname: KafkaPartitionsOffline
        exp_alerts:
          - exp_labels: {severity: "page", cluster: "a"}
            exp_annotations:
              summary: "a: 3 partitions have no leader"
              description: They can be neither read nor written. kafkeel health names the broker to revive.
  - name: losing sight of a cluster is no recovery
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x4 0x9 1x10}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x25}
      - {series: 'kafkeel_offline_partitions{cluster="a"}', values: 3x4 stale _x9 0x10}
      - {series: 'kafkeel_under_min_isr_partitions{cluster="a"}', values: 3x4 stale _x9 0x10}
      - {series: 'kafkeel_controller_up{cluster="a"}', values: 0x4 stale _x9 1x10}
      - {series: 'kafkeel_log_dir_failed{cluster="a", broker="1", path="/d"}', values: 1x4 stale _x9 0x10}
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaPartitionsOffline", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaUnderMinIsr", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaNoController", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaLogDirFailed", severity="page", cluster="a", broker="1"}', value: 1}
      - eval_time: 8m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaPartitionsOffline", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaUnderMinIsr", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaNoController", severity="page", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaLogDirFailed", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaClusterUnseen", severity="page", cluster="a"}', value: 1}
      - eval_time: 18m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnseen", severity="page", cluster="a"}', value: 1}
      - {eval_time: 21m, expr: *firing, exp_samples: []}
    alert_rule_test:
      - eval_time: 8m
        alertname: KafkaClusterUnseen
        exp_alerts:
          - exp_labels: {severity: "page", cluster: "a"}
            exp_annotations:
              summary: "a: The cluster cannot be seen"
              description: Either no broker answers or kafkeel is down, so no other alert can fire.
  - name: a healthy drain raises nothing
    interval: 1m
    input_series:
      - {series: 'kafkeel_up', values: 1x120}
      - {series: 'kafkeel_reassigning_partitions', values: 40x120}
      - {series: 'kafkeel_under_replicated_partitions', values: 40x120}
      - {series: 'kafkeel_not_preferred_partitions', values: 12x120}
      - {series: 'kafkeel_broker_out_of_sync_replicas{broker="1"}', values: 0x120}
      - {series: 'kafkeel_broker_out_of_sync_replicas{broker="2"}', values: 0x120}
      - {series: 'kafkeel_broker_up{broker="1"}', values: 1x120}
      - {series: 'kafkeel_broker_up{broker="2"}', values: 1x120}
      - {series: 'kafkeel_broker_bytes_in_per_second{broker="1"}', values: 0x120}
      - {series: 'kafkeel_broker_bytes_in_per_second{broker="2"}', values: 50000000x120}
      - {series: 'kafkeel_verdict', values: 0x120}
    promql_expr_test:
      - {eval_time: 20m, expr: *firing, exp_samples: []}
      - {eval_time: 120m, expr: *firing, exp_samples: []}
  - name: a follower that falls out during a drain pages
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x36}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x36}
      - {series: 'kafkeel_reassigning_partitions{cluster="a"}', values: 40x50}
      - {series: 'kafkeel_under_replicated_partitions{cluster="a"}', values: 40x50}
      - {series: 'kafkeel_broker_out_of_sync_replicas{cluster="a", broker="1"}', values: 0x50}
      - {series: 'kafkeel_broker_out_of_sync_replicas{cluster="a", broker="2"}', values: 0x9 2x19 0x20}
      - {series: 'kafkeel_reassigning_partitions{cluster="b"}', values: 40x50}
      - {series: 'kafkeel_under_replicated_partitions{cluster="b"}', values: 40x50}
      - {series: 'kafkeel_broker_out_of_sync_replicas{cluster="b", broker="1"}', values: 0x50}
    promql_expr_test:
      - {eval_time: 24m, expr: *firing, exp_samples: []}
      - eval_time: 25m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaUnderReplicated", severity="page", cluster="a"}', value: 1}
      - eval_time: 34m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaUnderReplicated", severity="page", cluster="a"}', value: 1}
      - {eval_time: 36m, expr: *firing, exp_samples: []}
    alert_rule_test:
      - eval_time: 25m
        alertname: KafkaUnderReplicated
        exp_alerts:
          - exp_labels: {severity: "page", cluster: "a"}
            exp_annotations:
              summary: "a: 2 replicas are out of sync, and some have been for 15 minutes"
              description: That is longer than a restart should take. Run kafkeel health.
  - name: the dead target of a move is a ticket
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x26}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x26}
      - {series: 'kafkeel_reassigning_partitions{cluster="a"}', values: 40x30}
      - {series: 'kafkeel_broker_out_of_sync_replicas{cluster="a", broker="1"}', values: 0x30}
      - {series: 'kafkeel_broker_up{cluster="a", broker="1"}', values: 0x19 1x10}
      - {series: 'kafkeel_broker_up{cluster="b", broker="1"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 24m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaBrokerDown", severity="ticket", cluster="a", broker="1"}', value: 1}
      - {eval_time: 26m, expr: *firing, exp_samples: []}
  - name: a restart does not page, and a lost broker does in spite of a failed poll
    interval: 1m
    input_series:
      - {series: 'kafkeel_up', values: 1x35}
      - {series: 'kafkeel_broker_out_of_sync_replicas{broker="1"}', values: 40x9 0x9 40x9 stale 40x9}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *firing, exp_samples: []}
      - eval_time: 35m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaUnderReplicated", severity="page"}', value: 1}
    alert_rule_test:
      - eval_time: 35m
        alertname: KafkaUnderReplicated
        exp_alerts:
          - exp_labels: {severity: "page"}
            exp_annotations:
              summary: "40 replicas are out of sync, and some have been for 15 minutes"
              description: That is longer than a restart should take. Run kafkeel health.
  - name: a disk that is nearly full, and one that fills fast
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x36}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x36}
      - {series: 'kafkeel_disk_used_bytes{cluster="a", broker="1", path="/d"}', values: 90x9 96x9 90x20}
      - {series: 'kafkeel_disk_capacity_bytes{cluster="a", broker="1", path="/d"}', values: 100x40}
      - {series: 'kafkeel_disk_time_to_full_seconds{cluster="a", broker="2", path="/d"}', values: 90000x9 7000x9 stale}
      - {series: 'kafkeel_disk_used_bytes{cluster="b", broker="1", path="/d"}', values: 96x40}
      - {series: 'kafkeel_disk_capacity_bytes{cluster="b", broker="1", path="/d"}', values: 200x40}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaDiskAboutToFill", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaDiskAboutToFill", severity="page", cluster="a", broker="2"}', value: 1}
      - eval_time: 34m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaDiskAboutToFill", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaDiskAboutToFill", severity="page", cluster="a", broker="2"}', value: 1}
      - {eval_time: 36m, expr: *firing, exp_samples: []}
  - name: producer ids that climb, and many that stay level
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x197}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x197}
      - {series: 'kafkeel_broker_producer_ids{cluster="a", broker="1"}', values: 400000+30000x180 1000x20}
      - {series: 'kafkeel_broker_producer_ids{cluster="b", broker="1"}', values: 2000000x200}
    promql_expr_test:
      - {eval_time: 20m, expr: *firing, exp_samples: []}
      - eval_time: 60m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProducerIdsClimbing", severity="page", cluster="a", broker="1"}', value: 1}
      - eval_time: 180m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProducerIdsClimbing", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProducerIdsHigh", severity="page", cluster="a", broker="1"}', value: 1}
      - eval_time: 195m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProducerIdsClimbing", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProducerIdsHigh", severity="page", cluster="a", broker="1"}', value: 1}
      - {eval_time: 197m, expr: *firing, exp_samples: []}
  - name: imbalance is a ticket, whatever moves in another cluster
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x76}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x76}
      - {series: 'kafkeel_not_preferred_partitions{cluster="a"}', values: 9x69 0x10}
      - {series: 'kafkeel_reassigning_partitions{cluster="a"}', values: 0x80}
      - {series: 'kafkeel_not_preferred_partitions{cluster="b"}', values: 9x80}
      - {series: 'kafkeel_reassigning_partitions{cluster="b"}', values: 5x80}
    promql_expr_test:
      - {eval_time: 59m, expr: *firing, exp_samples: []}
      - eval_time: 74m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaLeadersImbalanced", severity="ticket", cluster="a"}', value: 1}
      - {eval_time: 76m, expr: *firing, exp_samples: []}
  - name: a broker is hot by any of three measures, against its own cluster's mean
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x56}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x56}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="a", broker="1"}', values: 9000000x39 3000000x20}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="a", broker="2"}', values: 3000000x60}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="a", broker="3"}', values: 3000000x60}
      - {series: 'kafkeel_broker_bytes_out_per_second{cluster="a", broker="1"}', values: 3000000x60}
      - {series: 'kafkeel_broker_bytes_out_per_second{cluster="a", broker="2"}', values: 9000000x39 3000000x20}
      - {series: 'kafkeel_broker_bytes_out_per_second{cluster="a", broker="3"}', values: 3000000x60}
      - {series: 'kafkeel_broker_leader_bytes_in_per_second{cluster="a", broker="1"}', values: 3000000x60}
      - {series: 'kafkeel_broker_leader_bytes_in_per_second{cluster="a", broker="2"}', values: 3000000x60}
      - {series: 'kafkeel_broker_leader_bytes_in_per_second{cluster="a", broker="3"}', values: 9000000x39 3000000x20}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="b", broker="1"}', values: 90000000x60}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="b", broker="2"}', values: 90000000x60}
      - {series: 'kafkeel_reassigning_partitions{cluster="a"}', values: 0x60}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - eval_time: 30m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaBrokerHot", severity="ticket", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaBrokerHot", severity="ticket", cluster="a", broker="2"}', value: 1}
          - {labels: '{alertname="KafkaBrokerHot", severity="ticket", cluster="a", broker="3"}', value: 1}
      - eval_time: 54m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaBrokerHot", severity="ticket", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaBrokerHot", severity="ticket", cluster="a", broker="2"}', value: 1}
          - {labels: '{alertname="KafkaBrokerHot", severity="ticket", cluster="a", broker="3"}', value: 1}
      - {eval_time: 56m, expr: *firing, exp_samples: []}
  - name: a broker is not hot on little traffic, or a little above the mean
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x40}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x40}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="a", broker="1"}', values: 900000x40}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="a", broker="2"}', values: 0x40}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="b", broker="1"}', values: 14000000x40}
      - {series: 'kafkeel_broker_bytes_in_per_second{cluster="b", broker="2"}', values: 6000000x40}
    promql_expr_test:
      - {eval_time: 40m, expr: *firing, exp_samples: []}
  - name: a group that goes from falling behind to stuck is one ticket
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x31}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x31}
      - {series: 'kafkeel_group_status{cluster="a", group="g", status="falling-behind"}', values: 1x9 stale}
      - {series: 'kafkeel_group_status{cluster="a", group="g", status="stuck"}', values: _x10 1x9 stale}
      - {series: 'kafkeel_group_status{cluster="a", group="g", status="ok"}', values: _x20 1x20}
      - {series: 'kafkeel_group_status{cluster="b", group="g", status="ok"}', values: 1x40}
      - {series: 'kafkeel_group_status{cluster="b", group="h", status="catching-up"}', values: 1x40}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupLosesGround", severity="ticket", cluster="a", group="g"}', value: 1}
      - eval_time: 29m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupLosesGround", severity="ticket", cluster="a", group="g"}', value: 1}
      - {eval_time: 31m, expr: *firing, exp_samples: []}
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaGroupLosesGround
        exp_alerts:
          - exp_labels: {severity: "ticket", cluster: "a", group: "g"}
            exp_annotations:
              summary: "a: Group g is stuck or falling behind"
              description: kafkeel lag --sample 1m names the partition and the member.
  - name: retention pages for a group that runs
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x26}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x26}
      - {series: 'kafkeel_group_time_to_retention_seconds{cluster="a", group="g"}', values: 3000x14 stale}
      - {series: 'kafkeel_group_time_to_retention_seconds{cluster="a", group="far"}', values: 9000x26}
      - {series: 'kafkeel_group_time_to_retention_seconds{cluster="b", group="g"}', values: 3000x26}
      - {series: 'kafkeel_group_status{cluster="b", group="g", status="stopped"}', values: 1x26}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupAboutToLoseRecords", severity="page", cluster="a", group="g"}', value: 1}
      - eval_time: 24m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupAboutToLoseRecords", severity="page", cluster="a", group="g"}', value: 1}
      - {eval_time: 26m, expr: *firing, exp_samples: []}
  - name: a stopped group is a ticket unless it has read everything
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x51}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x51}
      - {series: 'kafkeel_group_status{cluster="a", group="g", status="stopped"}', values: 1x39 stale}
      - {series: 'kafkeel_group_lag_records{cluster="a", group="g", topic="t"}', values: 500x51}
      - {series: 'kafkeel_group_lag_records{cluster="a", group="g", topic="u"}', values: 0x51}
      - {series: 'kafkeel_group_status{cluster="a", group="lag-unknown", status="stopped"}', values: 1x39 stale}
      - {series: 'kafkeel_group_status{cluster="b", group="g", status="stopped"}', values: 1x51}
      - {series: 'kafkeel_group_lag_records{cluster="b", group="g", topic="t"}', values: 0x51}
      - {series: 'kafkeel_group_status{cluster="b", group="console-consumer-7", status="stopped"}', values: 1x51}
      - {series: 'kafkeel_group_lag_records{cluster="b", group="console-consumer-7", topic="t"}', values: 500x51}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - eval_time: 30m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", severity="ticket", cluster="a", group="g"}', value: 1}
          - {labels: '{alertname="KafkaGroupStopped", severity="ticket", cluster="a", group="lag-unknown"}', value: 1}
      - eval_time: 49m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupStopped", severity="ticket", cluster="a", group="g"}', value: 1}
          - {labels: '{alertname="KafkaGroupStopped", severity="ticket", cluster="a", group="lag-unknown"}', value: 1}
      - {eval_time: 51m, expr: *firing, exp_samples: []}
  - name: a rewound group, and one whose status stays unknown
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x76}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x76}
      - {series: 'kafkeel_group_status{cluster="a", group="g", status="rewound"}', values: 1x4 stale}
      - {series: 'kafkeel_group_status{cluster="a", group="h", status="unknown"}', values: 1x64 stale}
      - {series: 'kafkeel_group_status{cluster="b", group="h", status="unknown"}', values: 1x9 stale}
      - {series: 'kafkeel_group_status{cluster="b", group="h", status="ok"}', values: _x10 1x66}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: []}
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupRewound", severity="ticket", cluster="a", group="g"}', value: 1}
      - {eval_time: 16m, expr: *firing, exp_samples: []}
      - {eval_time: 59m, expr: *firing, exp_samples: []}
      - eval_time: 74m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaGroupStatusUnknown", severity="ticket", cluster="a", group="h"}', value: 1}
      - {eval_time: 76m, expr: *firing, exp_samples: []}
  - name: the probe pages for a listed broker, and not for a restart or one failure
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x16}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x16}
      - {series: 'kafkeel_probe_success{cluster="a", broker="1"}', values: 1 0x8 1x10}
      - {series: 'kafkeel_broker_up{cluster="a", broker="1"}', values: 1x20}
      - {series: 'kafkeel_broker_silent{cluster="a", broker="1"}', values: 0x20}
      - {series: 'kafkeel_probe_success{cluster="a", broker="2"}', values: 1 0x8 1x10}
      - {series: 'kafkeel_broker_up{cluster="a", broker="2"}', values: 1 0x8 1x10}
      - {series: 'kafkeel_broker_silent{cluster="a", broker="2"}', values: 0 1x8 0x10}
      - {series: 'kafkeel_probe_success{cluster="b", broker="1"}', values: 1 0x8 1x10}
      - {series: 'kafkeel_broker_up{cluster="b", broker="1"}', values: 1 0x8 1x10}
      - {series: 'kafkeel_broker_silent{cluster="b", broker="1"}', values: 0x20}
      - {series: 'kafkeel_probe_success{cluster="b", broker="2"}', values: 1 0 1x18}
    promql_expr_test:
      - {eval_time: 2m, expr: *firing, exp_samples: []}
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeFails", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProbeFails", severity="page", cluster="a", broker="2"}', value: 1}
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeFails", severity="page", cluster="a", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProbeFails", severity="page", cluster="a", broker="2"}', value: 1}
      - {eval_time: 16m, expr: *firing, exp_samples: []}
  - name: probes that keep failing now and then, and one bad minute
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x62}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x62}
      - {series: 'kafkeel_probe_failures_total{cluster="a", broker="1"}', values: 0+1x40 40x25}
      - {series: 'kafkeel_probe_success{cluster="a", broker="1"}', values: 1x65}
      - {series: 'kafkeel_probe_failures_total{cluster="b", broker="1"}', values: 0 12x64}
      - {series: 'kafkeel_probe_success{cluster="b", broker="1"}', values: 1x65}
    promql_expr_test:
      - {eval_time: 30m, expr: *firing, exp_samples: []}
      - eval_time: 31m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeFlaky", severity="ticket", cluster="a", broker="1"}', value: 1}
      - eval_time: 58m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeFlaky", severity="ticket", cluster="a", broker="1"}', value: 1}
      - {eval_time: 62m, expr: *firing, exp_samples: []}
  - name: a probe that always fails is not also flaky
    interval: 1m
    input_series:
      - {series: 'kafkeel_up', values: 1x40}
      - {series: 'kafkeel_probe_failures_total{broker="1"}', values: 0+12x40}
      - {series: 'kafkeel_probe_success{broker="1"}', values: 0x40}
    promql_expr_test:
      - eval_time: 40m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeFails", severity="page", broker="1"}', value: 1}
  - name: a lost record pages at once, and an old loss or a restart of kafkeel does not
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x36}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x36}
      - {series: 'kafkeel_probe_lost_total{cluster="a", broker="1"}', values: 0x4 1x35}
      - {series: 'kafkeel_probe_lost_total{cluster="b", broker="1"}', values: 7x4 0x35}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeLostRecords", severity="page", cluster="a", broker="1"}', value: 1}
      - eval_time: 32m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeLostRecords", severity="page", cluster="a", broker="1"}', value: 1}
      - {eval_time: 36m, expr: *firing, exp_samples: []}
  - name: a slow round trip
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x37}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x37}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{cluster="a", broker="1", le="0.5"}', values: 0x20 12+12x24}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{cluster="a", broker="1", le="2.5"}', values: 0+12x45}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{cluster="a", broker="1", le="+Inf"}', values: 0+12x45}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{cluster="b", broker="1", le="0.5"}', values: 0+1140x45}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{cluster="b", broker="1", le="2.5"}', values: 0+1200x45}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{cluster="b", broker="1", le="+Inf"}', values: 0+1200x45}
    promql_expr_test:
      - {eval_time: 15m, expr: *firing, exp_samples: []}
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeSlow", severity="ticket", cluster="a", broker="1"}', value: 1}
      - eval_time: 32m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaProbeSlow", severity="ticket", cluster="a", broker="1"}', value: 1}
      - {eval_time: 37m, expr: *firing, exp_samples: []}
  - name: kafkeel itself is down, which is one page
    interval: 1m
    input_series:
      - {series: 'up{job="kafkeel"}', values: 1 0x19}
      - {series: 'kafkeel_up{job="kafkeel", cluster="a"}', values: 1 stale}
    promql_expr_test:
      - {eval_time: 2m, expr: *firing, exp_samples: []}
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnseen", severity="page"}', value: 1}
  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: 'kafkeel_up', values: _x10 1x10}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: []}
      - eval_time: 2m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaMetricsAbsent", severity="page"}', value: 1}
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaMetricsAbsent", severity="page"}', value: 1}
      - {eval_time: 16m, expr: *firing, exp_samples: []}
  - name: one cluster vanishes, and another moves to a new instance
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{job="kafkeel", instance="old", cluster="a"}', values: 1x4 stale}
      - {series: 'kafkeel_up{job="kafkeel", instance="old", cluster="b"}', values: 1x4 stale}
      - {series: 'kafkeel_up{job="kafkeel", instance="new", cluster="b"}', values: _x6 1x30}
      - {series: 'kafkeel_up{job="kafkeel", instance="new", cluster="a"}', values: _x20 1x10}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnwatched", severity="ticket", cluster="a"}', value: 1}
      - eval_time: 24m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnwatched", severity="ticket", cluster="a"}', value: 1}
      - {eval_time: 26m, expr: *firing, exp_samples: []}
  - name: what is stale or unknown is a ticket, and a dead cluster is only a page
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x50}
      - {series: 'kafkeel_collection_fresh{cluster="a", part="health"}', values: 1x50}
      - {series: 'kafkeel_collection_fresh{cluster="a", part="probe"}', values: 0x39 1x10}
      - {series: 'kafkeel_unknown{cluster="a", fact="disks"}', values: 1x39 0x10}
      - {series: 'kafkeel_verdict{cluster="a"}', values: 3x39 0x10}
      - {series: 'kafkeel_up{cluster="b"}', values: 0x50}
      - {series: 'kafkeel_collection_fresh{cluster="b", part="health"}', values: 0x50}
      - {series: 'kafkeel_unknown{cluster="b", fact="disks"}', values: 1x50}
      - {series: 'kafkeel_verdict{cluster="b"}', values: 3x50}
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnseen", severity="page", cluster="b"}', value: 1}
      - eval_time: 29m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnseen", severity="page", cluster="b"}', value: 1}
          - {labels: '{alertname="KafkaFactsStale", severity="ticket", cluster="a", part="probe"}', value: 1}
      - eval_time: 30m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnseen", severity="page", cluster="b"}', value: 1}
          - {labels: '{alertname="KafkaFactsStale", severity="ticket", cluster="a", part="probe"}', value: 1}
          - {labels: '{alertname="KafkaFactsMissing", severity="ticket", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaVerdictUnknown", severity="ticket", cluster="a"}', value: 1}
      - eval_time: 44m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnseen", severity="page", cluster="b"}', value: 1}
          - {labels: '{alertname="KafkaFactsStale", severity="ticket", cluster="a", part="probe"}', value: 1}
          - {labels: '{alertname="KafkaFactsMissing", severity="ticket", cluster="a"}', value: 1}
          - {labels: '{alertname="KafkaVerdictUnknown", severity="ticket", cluster="a"}', value: 1}
      - eval_time: 46m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaClusterUnseen", severity="page", cluster="b"}', value: 1}
  - name: a webhook that is held up
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x31}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x31}
      - {series: 'kafkeel_webhook_pending', values: 2x19 0x20}
      - {series: 'kafkeel_webhook_failures_total', values: 0x40}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaWebhookFails", severity="ticket"}', value: 1}
      - eval_time: 29m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaWebhookFails", severity="ticket"}', value: 1}
      - {eval_time: 31m, expr: *firing, exp_samples: []}
  - name: a webhook that fails once, and later all the time
    interval: 1m
    input_series:
      - {series: 'kafkeel_up{cluster="a"}', values: 1x45}
      - {series: 'kafkeel_up{cluster="b"}', values: 1x45}
      - {series: 'kafkeel_webhook_pending', values: 0 1 0x58}
      - {series: 'kafkeel_webhook_failures_total', values: 0 1x28 2+1x30}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: []}
      - {eval_time: 44m, expr: *firing, exp_samples: []}
      - eval_time: 45m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaWebhookFails", severity="ticket"}', value: 1}
  - name: the rules fire without the label cluster
    interval: 1m
    input_series:
      - {series: 'kafkeel_up', values: 1x70}
      - {series: 'kafkeel_up{job="gone"}', values: 1 stale}
      - {series: 'kafkeel_offline_partitions', values: 3x70}
      - {series: 'kafkeel_under_min_isr_partitions', values: 3x70}
      - {series: 'kafkeel_broker_up{broker="3"}', values: 0x70}
      - {series: 'kafkeel_controller_up', values: 0x70}
      - {series: 'kafkeel_log_dir_failed{broker="1", path="/d"}', values: 1x70}
      - {series: 'kafkeel_disk_used_bytes{broker="1", path="/d"}', values: 96x70}
      - {series: 'kafkeel_disk_capacity_bytes{broker="1", path="/d"}', values: 100x70}
      - {series: 'kafkeel_hanging_transactions', values: 1x70}
      - {series: 'kafkeel_broker_producer_ids{broker="1"}', values: 6000000x70}
      - {series: 'kafkeel_not_preferred_partitions', values: 9x70}
      - {series: 'kafkeel_broker_bytes_in_per_second{broker="1"}', values: 9000000x70}
      - {series: 'kafkeel_broker_bytes_in_per_second{broker="2"}', values: 1000000x70}
      - {series: 'kafkeel_group_status{group="g", status="stuck"}', values: 1x70}
      - {series: 'kafkeel_group_time_to_retention_seconds{group="g"}', values: 600x70}
      - {series: 'kafkeel_group_status{group="h", status="stopped"}', values: 1x70}
      - {series: 'kafkeel_group_status{group="i", status="rewound"}', values: 1x70}
      - {series: 'kafkeel_group_status{group="j", status="unknown"}', values: 1x70}
      - {series: 'kafkeel_probe_success{broker="1"}', values: 1x70}
      - {series: 'kafkeel_probe_failures_total{broker="1"}', values: 0+1x70}
      - {series: 'kafkeel_probe_lost_total{broker="1"}', values: 0+1x70}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{broker="1", le="2.5"}', values: 0+12x70}
      - {series: 'kafkeel_probe_round_trip_seconds_bucket{broker="1", le="+Inf"}', values: 0+12x70}
      - {series: 'kafkeel_collection_fresh{part="disks"}', values: 0x70}
      - {series: 'kafkeel_unknown{fact="disks"}', values: 1x70}
      - {series: 'kafkeel_verdict', values: 3x70}
    promql_expr_test:
      - eval_time: 70m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="KafkaPartitionsOffline", severity="page"}', value: 1}
          - {labels: '{alertname="KafkaUnderMinIsr", severity="page"}', value: 1}
          - {labels: '{alertname="KafkaBrokerDown", severity="ticket", broker="3"}', value: 1}
          - {labels: '{alertname="KafkaNoController", severity="page"}', value: 1}
          - {labels: '{alertname="KafkaTransactionHangs", severity="page"}', value: 1}
          - {labels: '{alertname="KafkaLeadersImbalanced", severity="ticket"}', value: 1}
          - {labels: '{alertname="KafkaLogDirFailed", severity="page", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaDiskAboutToFill", severity="page", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProducerIdsHigh", severity="page", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProducerIdsClimbing", severity="page", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaBrokerHot", severity="ticket", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProbeFlaky", severity="ticket", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProbeLostRecords", severity="page", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaProbeSlow", severity="ticket", broker="1"}', value: 1}
          - {labels: '{alertname="KafkaGroupLosesGround", severity="ticket", group="g"}', value: 1}
          - {labels: '{alertname="KafkaGroupAboutToLoseRecords", severity="page", group="g"}', value: 1}
          - {labels: '{alertname="KafkaGroupStopped", severity="ticket", group="h"}', value: 1}
          - {labels: '{alertname="KafkaGroupRewound", severity="ticket", group="i"}', value: 1}
          - {labels: '{alertname="KafkaGroupStatusUnknown", severity="ticket", group="j"}', value: 1}
          - {labels: '{alertname="KafkaClusterUnwatched", severity="ticket"}', value: 1}
          - {labels: '{alertname="KafkaFactsStale", severity="ticket", part="disks"}', value: 1}
          - {labels: '{alertname="KafkaFactsMissing", severity="ticket"}', value: 1}
          - {labels: '{alertname="KafkaVerdictUnknown", severity="ticket"}', value: 1}
