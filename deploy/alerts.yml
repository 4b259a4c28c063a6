# Prometheus alert rules for kafkeel serve, explained in docs/alerts.md. keep_firing_for needs
# Prometheus 2.42 or later. KafkaClusterUnseen and two others expect the job to be named kafkeel.
#
# Aggregations use `without` and joins use `ignoring`, so that they keep the label `cluster` and the
# target's labels, if there are any.
groups:
  - name: kafkeel
    rules:
      # An unknown count is absent. last_over_time keeps that from reading as a recovery until
      # KafkaClusterUnseen or KafkaNoController has had the time to fire.
      - alert: KafkaPartitionsOffline
        expr: last_over_time(kafkeel_offline_partitions[5m]) > 0
        for: 15s
        keep_firing_for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} partitions have no leader"
          description: They can be neither read nor written. kafkeel health names the broker to revive.
      - alert: KafkaUnderMinIsr
        expr: last_over_time(kafkeel_under_min_isr_partitions[5m]) > 0
        for: 15s
        keep_firing_for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} partitions are under min ISR"
          description: Writes with acks=all fail. kafkeel health names the cause.
      # This leaves out the replicas that a move is adding, which the count of partitions includes.
      # last_over_time keeps a failed poll from starting the 15 minutes again.
      - alert: KafkaUnderReplicated
        expr: sum without (broker) (last_over_time(kafkeel_broker_out_of_sync_replicas[2m])) > 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} replicas are out of sync, and some have been for 15 minutes"
          description: That is longer than a restart should take. Run kafkeel health.
      # The rule above does not see a dead broker that only has replicas being added to it.
      - alert: KafkaBrokerDown
        expr: kafkeel_broker_up == 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Broker {{ $labels.broker }} is down or does not answer"
          description: A move to it cannot finish. Run kafkeel health.
      - alert: KafkaNoController
        expr: last_over_time(kafkeel_controller_up[5m]) == 0
        for: 30s
        keep_firing_for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}No controller answers"
          description: Leaders and ISRs are frozen, and only look healthy.
      - alert: KafkaLogDirFailed
        expr: last_over_time(kafkeel_log_dir_failed[5m]) == 1
        for: 15s
        keep_firing_for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $labels.path }} on broker {{ $labels.broker }} has failed"
          description: Its replicas are offline until the disk is mended and the broker restarted.
      - alert: KafkaDiskAboutToFill
        expr: kafkeel_disk_used_bytes / kafkeel_disk_capacity_bytes > 0.95 or kafkeel_disk_time_to_full_seconds < 4 * 3600
        for: 5m
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $labels.path }} on broker {{ $labels.broker }} is about to fill"
          description: It is over 95%, or full within four hours. Run kafkeel disks.
      - alert: KafkaTransactionHangs
        expr: kafkeel_hanging_transactions > 0
        for: 2m
        keep_firing_for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} transactions hang"
          description: They block read_committed consumers and compaction. Run kafkeel transactions.
      - alert: KafkaProducerIdsHigh
        expr: kafkeel_broker_producer_ids > 5e6
        for: 5m
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Broker {{ $labels.broker }} holds over 5 million producer entries"
          description: They take over a gigabyte of its heap. Run kafkeel producers.
      - alert: KafkaProducerIdsClimbing
        expr: kafkeel_broker_producer_ids > 5e5 and predict_linear(kafkeel_broker_producer_ids[1h], 12 * 3600) > 5e6
        for: 30m
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Broker {{ $labels.broker }} will hold 5 million producer entries within 12 hours"
          description: An application may be making a producer for each request. Run kafkeel producers.
      # A move may list first a replica that cannot lead yet.
      - alert: KafkaLeadersImbalanced
        expr: kafkeel_not_preferred_partitions > 0 unless kafkeel_reassigning_partitions > 0
        for: 1h
        keep_firing_for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}{{ $value }} partitions are not led by their preferred replica"
          description: Nothing is at risk. kafkeel elect gives leadership back.
      # The limits are those at which kafkeel load warns. A move is uneven traffic by design.
      - alert: KafkaBrokerHot
        expr: |
          (
            kafkeel_broker_bytes_in_per_second >= ignoring (broker) group_left ()
              (1.5 * avg without (broker) (kafkeel_broker_bytes_in_per_second))
            and kafkeel_broker_bytes_in_per_second >= ignoring (broker) group_left ()
              (1e6 + avg without (broker) (kafkeel_broker_bytes_in_per_second))
            or
            kafkeel_broker_bytes_out_per_second >= ignoring (broker) group_left ()
              (1.5 * avg without (broker) (kafkeel_broker_bytes_out_per_second))
            and kafkeel_broker_bytes_out_per_second >= ignoring (broker) group_left ()
              (1e6 + avg without (broker) (kafkeel_broker_bytes_out_per_second))
            or
            kafkeel_broker_leader_bytes_in_per_second >= ignoring (broker) group_left ()
              (1.5 * avg without (broker) (kafkeel_broker_leader_bytes_in_per_second))
            and kafkeel_broker_leader_bytes_in_per_second >= ignoring (broker) group_left ()
              (1e6 + avg without (broker) (kafkeel_broker_leader_bytes_in_per_second))
          ) unless ignoring (broker) kafkeel_reassigning_partitions > 0
        for: 30m
        keep_firing_for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Broker {{ $labels.broker }} carries at least 1.5 times the mean traffic"
          description: kafkeel load --sample 40s says whether to move leaders or replicas.

  - name: kafkeel-groups
    rules:
      - alert: KafkaGroupLosesGround
        expr: max without (status) (kafkeel_group_status{status=~"stuck|falling-behind"}) == 1
        for: 15m
        keep_firing_for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Group {{ $labels.group }} is stuck or falling behind"
          description: kafkeel lag --sample 1m names the partition and the member.
      # Retention overtakes every abandoned group in the end, so a stopped one does not page.
      - alert: KafkaGroupAboutToLoseRecords
        expr: |
          kafkeel_group_time_to_retention_seconds < 3600
          unless ignoring (status) kafkeel_group_status{status="stopped"}
        for: 10m
        keep_firing_for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Group {{ $labels.group }} may lose unread records to retention within an hour"
          description: Get it reading, or raise the topic's retention. Run kafkeel lag --sample 1m.
      - alert: KafkaGroupStopped
        expr: |
          max without (status) (kafkeel_group_status{status="stopped", group!~"console-consumer-.*"}) == 1
          unless sum without (topic) (kafkeel_group_lag_records) == 0
        for: 30m
        keep_firing_for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Group {{ $labels.group }} has stopped while records wait"
          description: Start its consumers, or delete the group if it is abandoned.
      - alert: KafkaGroupRewound
        expr: max without (status) (kafkeel_group_status{status="rewound"}) == 1
        for: 2m
        keep_firing_for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Group {{ $labels.group }} went back and reads records again"
          description: If nobody reset it on purpose, look in its log for a seek or an offset reset.
      - alert: KafkaGroupStatusUnknown
        expr: max without (status) (kafkeel_group_status{status="unknown"}) == 1
        for: 1h
        keep_firing_for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Group {{ $labels.group }} has had no known status for an hour"
          description: It may be stuck without an alert. kafkeel lag --sample 1m says what is missing.

  - name: kafkeel-probe
    rules:
      # A broker that has left the cluster, as in a restart, has no clients. The ISR rules watch it.
      - alert: KafkaProbeFails
        expr: |
          kafkeel_probe_success == 0
          unless (kafkeel_broker_up == 0 and kafkeel_broker_silent == 0)
        for: 2m
        keep_firing_for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}No record gets through broker {{ $labels.broker }}"
          description: Its clients are probably failing too. Run kafkeel probe and kafkeel health.
      - alert: KafkaProbeFlaky
        expr: |
          increase(kafkeel_probe_failures_total[10m]) > 0
          and max_over_time(kafkeel_probe_success[10m]) == 1
        for: 30m
        keep_firing_for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Probes through broker {{ $labels.broker }} keep failing now and then"
          description: Look for pauses, a slow disk or a bad network link. Run kafkeel probe.
      - alert: KafkaProbeLostRecords
        expr: increase(kafkeel_probe_lost_total[15m]) > 0
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}A record written through broker {{ $labels.broker }} was never read back"
          description: Clients' records may be lost too. Look for an unclean election or a truncated log.
      - alert: KafkaProbeSlow
        expr: histogram_quantile(0.9, rate(kafkeel_probe_round_trip_seconds_bucket[5m])) > 1
        for: 15m
        keep_firing_for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}One in ten probes through broker {{ $labels.broker }} takes over a second"
          description: Check that broker and its followers. Run kafkeel probe and kafkeel load.

  - name: kafkeel-monitor
    rules:
      - alert: KafkaClusterUnseen
        expr: kafkeel_up == 0 or up{job="kafkeel"} == 0
        for: 2m
        keep_firing_for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}The cluster cannot be seen"
          description: Either no broker answers or kafkeel is down, so no other alert can fire.
      # A target that fails its scrapes is left to the rule above.
      - alert: KafkaMetricsAbsent
        expr: absent(kafkeel_up) unless on () up{job="kafkeel"} == 0
        for: 2m
        keep_firing_for: 5m
        labels: {severity: page}
        annotations:
          summary: "Prometheus has no series from kafkeel"
          description: No other alert can fire. Check the scrape job, its targets and its relabelling.
      # absent() misses one cluster among several. This drops `instance`, which a new pod changes.
      - alert: KafkaClusterUnwatched
        expr: |
          count by (job, cluster) (last_over_time(kafkeel_up[1d]))
          unless count by (job, cluster) (kafkeel_up)
          unless on (job) up{job="kafkeel"} == 0
        for: 10m
        keep_firing_for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}The cluster is no longer watched"
          description: Check clusters.toml and the scrape job. If it was retired, this ends after a day.
      - alert: KafkaFactsStale
        expr: kafkeel_collection_fresh == 0 unless ignoring (part) kafkeel_up == 0
        for: 10m
        keep_firing_for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}The part {{ $labels.part }} is not current"
          description: Its series are absent, so the alerts that rest on them cannot fire. kafkeel's page says why.
      - alert: KafkaFactsMissing
        expr: kafkeel_unknown == 1 unless ignoring (fact) kafkeel_up == 0
        for: 30m
        keep_firing_for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}Some facts are unknown: {{ $labels.fact }}"
          description: The alerts that rest on them cannot fire. kafkeel's page says why.
      - alert: KafkaVerdictUnknown
        expr: kafkeel_verdict == 3 unless kafkeel_up == 0
        for: 30m
        keep_firing_for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ with $labels.cluster }}{{ . }}: {{ end }}kafkeel cannot tell whether the cluster is healthy"
          description: Do not take the lack of other alerts for health. kafkeel's page says why.
      - alert: KafkaWebhookFails
        expr: kafkeel_webhook_pending > 0 or increase(kafkeel_webhook_failures_total[10m]) > 0
        for: 15m
        keep_firing_for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "kafkeel's webhook does not get through"
          description: Findings reach its receiver late or not at all. Check the receiver and kafkeel's log.
