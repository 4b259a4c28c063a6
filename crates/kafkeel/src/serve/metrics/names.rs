//! Every metric, with its help. The names are a promise, and docs/serve.md lists them.

#[derive(Clone, Copy)]
pub struct Metric {
    pub name: &'static str,
    pub help: &'static str,
}

impl Metric {
    pub fn kind(self) -> &'static str {
        let histograms = [PROBE_WRITE_LATENCY_SECONDS.name, PROBE_ROUND_TRIP_SECONDS.name];
        match self.name {
            name if name.ends_with("_total") => "counter",
            name if histograms.contains(&name) => "histogram",
            _ => "gauge",
        }
    }
}

macro_rules! metrics {
    ($($id:ident = $name:literal, $help:literal;)*) => {
        $(pub const $id: Metric = Metric { name: $name, help: $help };)*
    };
}

metrics! {
    // kafkeel's own
    BUILD_INFO = "kafkeel_build_info", "The version of kafkeel.";
    UP = "kafkeel_up", "Whether the last look at the cluster succeeded and is current.";
    COLLECTION_FRESH = "kafkeel_collection_fresh",
        "Whether this part is current. If not, its series are absent.";
    COLLECTION_AGE_SECONDS = "kafkeel_collection_age_seconds", "The time since its last success.";
    COLLECTION_DURATION_SECONDS = "kafkeel_collection_duration_seconds", "How long that took.";
    COLLECTIONS_TOTAL = "kafkeel_collections_total", "Its attempts.";
    COLLECTION_ERRORS_TOTAL = "kafkeel_collection_errors_total", "Its failures.";
    HISTORY_ERRORS_TOTAL = "kafkeel_history_errors_total", "Failures to read or write the history.";
    WEBHOOK_POSTS_TOTAL = "kafkeel_webhook_posts_total", "Posts that the webhook has accepted.";
    WEBHOOK_FAILURES_TOTAL = "kafkeel_webhook_failures_total", "Attempts to post that failed.";
    WEBHOOK_PENDING = "kafkeel_webhook_pending", "Posts that have not arrived yet.";
    VERDICT = "kafkeel_verdict", "0 healthy, 1 warning, 2 critical, 3 could not tell.";
    FINDINGS = "kafkeel_findings", "The findings of each kind.";
    UNKNOWN = "kafkeel_unknown",
        "Whether some of this could not be read, and its series are missing.";
    CLUSTER_INFO = "kafkeel_cluster_info", "The cluster's id.";
    PARTITIONS = "kafkeel_partitions", "The partitions that are watched.";
    OFFLINE_PARTITIONS = "kafkeel_offline_partitions", "Partitions with no leader.";
    UNDER_MIN_ISR_PARTITIONS = "kafkeel_under_min_isr_partitions",
        "Partitions that refuse acks=all writes.";
    UNDER_REPLICATED_PARTITIONS = "kafkeel_under_replicated_partitions",
        "Partitions with a replica out of sync.";
    NOT_PREFERRED_PARTITIONS = "kafkeel_not_preferred_partitions",
        "Partitions that are not led by their first replica.";
    REASSIGNING_PARTITIONS = "kafkeel_reassigning_partitions",
        "Partitions that are being reassigned.";
    CONTROLLER_UP = "kafkeel_controller_up", "Whether a controller answers.";
    LOST_VOTERS = "kafkeel_lost_voters", "KRaft controllers that do not keep up.";
    BROKER_UP = "kafkeel_broker_up", "Whether the broker is listed and answers.";
    BROKER_SILENT = "kafkeel_broker_silent", "Whether it is listed as alive and does not answer.";
    BROKER_LEADERS = "kafkeel_broker_leaders", "The partitions that it leads.";
    BROKER_PREFERRED_LEADERS = "kafkeel_broker_preferred_leaders",
        "The partitions that it should lead.";
    BROKER_REPLICAS = "kafkeel_broker_replicas", "The replicas that it has.";
    BROKER_OUT_OF_SYNC_REPLICAS = "kafkeel_broker_out_of_sync_replicas",
        "The ISRs that it is missing from.";
    LOG_DIR_FAILED = "kafkeel_log_dir_failed", "Whether the broker has given up this dir.";
    DISK_USED_BYTES = "kafkeel_disk_used_bytes",
        "Logs and other files. Dirs that share a volume are one disk.";
    DISK_CAPACITY_BYTES = "kafkeel_disk_capacity_bytes", "Its size.";
    DISK_REPLICAS = "kafkeel_disk_replicas", "The replicas on it.";
    DISK_GROWTH_BYTES_PER_SECOND = "kafkeel_disk_growth_bytes_per_second",
        "Its growth, moves left out.";
    DISK_TIME_TO_FULL_SECONDS = "kafkeel_disk_time_to_full_seconds",
        "Only for a disk that is filling.";
    MOVE_REMAINING_BYTES = "kafkeel_move_remaining_bytes",
        "What the running moves have still to copy.";
    DIR_MOVES = "kafkeel_dir_moves", "Replicas that are being copied between dirs.";
    BROKER_PRODUCER_IDS = "kafkeel_broker_producer_ids", "The broker's ProducerIdCount.";
    HANGING_TRANSACTIONS = "kafkeel_hanging_transactions",
        "Open transactions that no coordinator will end.";
    HANGING_HELD_RECORDS = "kafkeel_hanging_held_records",
        "What a hanging transaction keeps from read_committed consumers.";
    GROUP_INFO = "kafkeel_group_info", "Each group's type and state.";
    GROUP_MEMBERS = "kafkeel_group_members", "Its members.";
    GROUP_LAG_RECORDS = "kafkeel_group_lag_records",
        "Its lag on the topic, over the partitions whose lag is known.";
    GROUP_LAG_IS_LOWER_BOUND = "kafkeel_group_lag_is_lower_bound",
        "Whether a partition has no commit, or no known end.";
    GROUP_LAG_SECONDS = "kafkeel_group_lag_seconds",
        "The age of its oldest unread record, if that came while we watched.";
    GROUP_LAG_MINIMUM_SECONDS = "kafkeel_group_lag_minimum_seconds",
        "The least that this age can be.";
    GROUP_PASSED_RECORDS = "kafkeel_group_passed_records",
        "What retention deleted before the group read it.";
    GROUP_STATUS = "kafkeel_group_status", "1 for the status that the group has.";
    GROUP_READ_RECORDS_PER_SECOND = "kafkeel_group_read_records_per_second", "How fast its commits move.";
    GROUP_WRITE_RECORDS_PER_SECOND = "kafkeel_group_write_records_per_second",
        "How fast its partitions are written.";
    GROUP_TIME_TO_CATCH_UP_SECONDS = "kafkeel_group_time_to_catch_up_seconds",
        "Only for a group that is gaining.";
    GROUP_TIME_TO_RETENTION_SECONDS = "kafkeel_group_time_to_retention_seconds",
        "The earliest that retention deletes what it has not read. Only for a group that is losing.";
    TRAFFIC_IS_LOWER_BOUND = "kafkeel_traffic_is_lower_bound",
        "Whether some bytes in this direction may be uncounted, as bytes out are without meters.";
    BROKER_BYTES_IN_PER_SECOND = "kafkeel_broker_bytes_in_per_second", "From producers and leaders.";
    BROKER_BYTES_OUT_PER_SECOND = "kafkeel_broker_bytes_out_per_second", "To consumers and followers.";
    BROKER_LEADER_BYTES_IN_PER_SECOND = "kafkeel_broker_leader_bytes_in_per_second", "From producers.";
    BROKER_CLIENT_BYTES_OUT_PER_SECOND = "kafkeel_broker_client_bytes_out_per_second", "To consumers.";
    DISK_BYTES_IN_PER_SECOND = "kafkeel_disk_bytes_in_per_second", "What is written to its replicas.";
    TOPIC_RECORDS_IN_PER_SECOND = "kafkeel_topic_records_in_per_second", "From producers.";
    TOPIC_BYTES_IN_PER_SECOND = "kafkeel_topic_bytes_in_per_second", "From producers.";
    TOPIC_BYTES_OUT_PER_SECOND = "kafkeel_topic_bytes_out_per_second", "To consumers.";
    TOPIC_CONSUMER_FETCHES_TOTAL = "kafkeel_topic_consumer_fetches_total",
        "Consumers' fetches, counted for each partition.";
    TOPIC_REPLICATION_FETCHES_TOTAL = "kafkeel_topic_replication_fetches_total",
        "Followers' and disk moves' fetches.";
    TOPIC_LAST_READ_TIMESTAMP_SECONDS = "kafkeel_topic_last_read_timestamp_seconds",
        "When it was last seen to be read.";
    TOPIC_LAST_WRITTEN_TIMESTAMP_SECONDS = "kafkeel_topic_last_written_timestamp_seconds",
        "When it was last seen to be written.";
    PROBE_SUCCESS = "kafkeel_probe_success",
        "Whether the last record got through this broker. Absent if that says nothing of it.";
    PROBE_RECORDS_TOTAL = "kafkeel_probe_records_total", "The writes that were tried through it.";
    PROBE_FAILURES_TOTAL = "kafkeel_probe_failures_total", "The rounds in which it was at fault.";
    PROBE_LOST_TOTAL = "kafkeel_probe_lost_total", "Records that it acknowledged, and that are gone.";
    PROBE_WRITE_LATENCY_SECONDS = "kafkeel_probe_write_latency_seconds", "The time until a write is acknowledged.";
    PROBE_ROUND_TRIP_SECONDS = "kafkeel_probe_round_trip_seconds", "The time until it has been read back.";

    // kafka_exporter's
    EXPORTER_BROKERS = "kafka_brokers", "The live brokers.";
    EXPORTER_BROKER_INFO = "kafka_broker_info", "Each live broker's address.";
    EXPORTER_TOPIC_PARTITIONS = "kafka_topic_partitions", "The topic's partitions.";
    EXPORTER_LEADER = "kafka_topic_partition_leader", "The leader's id.";
    EXPORTER_REPLICAS = "kafka_topic_partition_replicas", "How many replicas it has.";
    EXPORTER_IN_SYNC_REPLICA = "kafka_topic_partition_in_sync_replica", "How many are in sync.";
    EXPORTER_LEADER_IS_PREFERRED = "kafka_topic_partition_leader_is_preferred",
        "Whether its first replica leads.";
    EXPORTER_UNDER_REPLICATED_PARTITION = "kafka_topic_partition_under_replicated_partition",
        "Whether any replica is out of sync.";
    EXPORTER_CURRENT_OFFSET = "kafka_topic_partition_current_offset", "Where the partition ends.";
    EXPORTER_OLDEST_OFFSET = "kafka_topic_partition_oldest_offset", "Where it starts.";
    EXPORTER_GROUP_MEMBERS = "kafka_consumergroup_members", "The group's members.";
    EXPORTER_GROUP_CURRENT_OFFSET = "kafka_consumergroup_current_offset",
        "The group's commit, or -1.";
    EXPORTER_GROUP_LAG = "kafka_consumergroup_lag", "Its lag, or -1 without a commit.";
    EXPORTER_GROUP_CURRENT_OFFSET_SUM = "kafka_consumergroup_current_offset_sum",
        "The sum of its commits on the topic.";
    EXPORTER_GROUP_LAG_SUM = "kafka_consumergroup_lag_sum", "The sum of its lags on the topic.";

    // A jmx_exporter's
    JMX_UNDERREPLICATEDPARTITIONS = "kafka_server_replicamanager_underreplicatedpartitions",
        "Of those that it leads.";
    JMX_UNDERMINISRPARTITIONCOUNT = "kafka_server_replicamanager_underminisrpartitioncount",
        "Of those that it leads.";
    JMX_ATMINISRPARTITIONCOUNT = "kafka_server_replicamanager_atminisrpartitioncount",
        "Of those that it leads.";
    JMX_REASSIGNINGPARTITIONS = "kafka_server_replicamanager_reassigningpartitions",
        "Of those that it leads.";
    JMX_LEADERCOUNT = "kafka_server_replicamanager_leadercount", "The partitions that it leads.";
    JMX_PARTITIONCOUNT = "kafka_server_replicamanager_partitioncount", "Its replicas.";
    JMX_PRODUCERIDCOUNT = "kafka_server_replicamanager_produceridcount", "Its producer entries.";
    JMX_OFFLINELOGDIRECTORYCOUNT = "kafka_log_logmanager_offlinelogdirectorycount",
        "Its failed dirs.";
    JMX_ACTIVECONTROLLERCOUNT = "kafka_controller_kafkacontroller_activecontrollercount",
        "Whether a controller answers.";
    JMX_OFFLINEPARTITIONSCOUNT = "kafka_controller_kafkacontroller_offlinepartitionscount",
        "Partitions with no leader.";
    JMX_PREFERREDREPLICAIMBALANCECOUNT = "kafka_controller_kafkacontroller_preferredreplicaimbalancecount",
        "Partitions that are not led by their first replica.";
    JMX_ACTIVEBROKERCOUNT = "kafka_controller_kafkacontroller_activebrokercount",
        "The live brokers.";
    JMX_GLOBALTOPICCOUNT = "kafka_controller_kafkacontroller_globaltopiccount", "The topics.";
    JMX_GLOBALPARTITIONCOUNT = "kafka_controller_kafkacontroller_globalpartitioncount",
        "The partitions.";
    JMX_PARTITION_UNDERREPLICATED = "kafka_cluster_partition_underreplicated",
        "As the partition's leader has it.";
    JMX_PARTITION_UNDERMINISR = "kafka_cluster_partition_underminisr",
        "As the partition's leader has it.";
    JMX_PARTITION_ATMINISR = "kafka_cluster_partition_atminisr",
        "As the partition's leader has it.";
    JMX_PARTITION_REPLICASCOUNT = "kafka_cluster_partition_replicascount",
        "As the partition's leader has it.";
    JMX_PARTITION_INSYNCREPLICASCOUNT = "kafka_cluster_partition_insyncreplicascount",
        "As the partition's leader has it.";
    JMX_LOG_SIZE = "kafka_log_log_size", "The bytes of one replica.";
}
