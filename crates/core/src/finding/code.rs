//! Every kind of finding. The names are a promise to scripts and alerts.

macro_rules! codes {
    ($($code:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Code { $($code),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$code => $name),* }
            }
        }
    };
}

codes! {
    // Health
    Offline = "offline",
    UnderMinIsr = "under-min-isr",
    UnderReplicated = "under-replicated",
    AtMinIsr = "at-min-isr",
    MinIsrAboveFactor = "min-isr-above-factor",
    MinIsrEqualsFactor = "min-isr-equals-factor",
    IsrMemberNotReplica = "isr-member-not-replica",
    Observers = "observers",
    Reassigning = "reassigning",
    NotPreferred = "not-preferred",
    SingleReplica = "single-replica",
    Filler = "filler",
    RackShared = "rack-shared",
    NoController = "no-controller",
    QuorumAtRisk = "quorum-at-risk",
    VoterLost = "voter-lost",
    LogDirFailed = "log-dir-failed",
    ThrottleLeft = "throttle-left",
    RateLimitSet = "rate-limit-set",
    CatchingUp = "catching-up",
    NotCatchingUp = "not-catching-up",

    // What could not be seen
    NoPartitions = "no-partitions",
    RowsMissing = "rows-missing",
    BrokerSilent = "broker-silent",
    DeadBrokerInIsr = "dead-broker-in-isr",
    ZookeeperSilent = "zookeeper-silent",
    MinIsrUnknown = "min-isr-unknown",
    MinIsrMaybeHigher = "min-isr-maybe-higher",
    IsrUnknown = "isr-unknown",
    AnswersMissing = "answers-missing",
    UnknownAccepted = "unknown-accepted",
    RequestsThrottled = "requests-throttled",
    Stale = "stale",
    HistoryFailed = "history-failed",
    ClusterReplaced = "cluster-replaced",
    WebhookFailed = "webhook-failed",
    NotFound = "not-found",

    // Stopping brokers
    WouldGoOffline = "would-go-offline",
    WouldRefuseWrites = "would-refuse-writes",
    TooFewCopies = "too-few-copies",
    WouldBreakQuorum = "would-break-quorum",
    NoMargin = "no-margin",
    AlreadyDown = "already-down",
    Waived = "waived",
    ActiveController = "active-controller",
    ControllersLeftOut = "controllers-left-out",
    NeverSafe = "never-safe",
    UnknownBroker = "unknown-broker",
    OutageAccepted = "outage-accepted",
    HostUnknown = "host-unknown",
    RestartUnknown = "restart-unknown",
    RestartedBefore = "restarted-before",

    // Disks
    DiskFull = "disk-full",
    DiskFilling = "disk-filling",
    MoveOverfills = "move-overfills",
    VolumeFuller = "volume-fuller",
    LogDirCordoned = "log-dir-cordoned",
    CapacityDoubtful = "capacity-doubtful",
    CapacityUnknown = "capacity-unknown",
    TotalsTooLarge = "totals-too-large",
    NoDisks = "no-disks",
    DisksUnknown = "disks-unknown",
    ReplicasNotFound = "replicas-not-found",
    GrowthUnknown = "growth-unknown",
    MovesUnknown = "moves-unknown",

    // Planning
    OutOfBand = "out-of-band",
    ReplicasUneven = "replicas-uneven",
    LeadersUneven = "leaders-uneven",
    SpreadUneven = "spread-uneven",
    RelocationUneven = "relocation-uneven",
    TopicPiled = "topic-piled",
    Pinned = "pinned",
    TooFewBrokers = "too-few-brokers",
    TooFewRacks = "too-few-racks",
    NoRoomInFlight = "no-room-in-flight",
    RacksUnknown = "racks-unknown",
    FillsADisk = "fills-a-disk",
    DisksCompress = "disks-compress",
    DeadBrokerKept = "dead-broker-kept",
    LeadersKept = "leaders-kept",
    LeftAlone = "left-alone",
    LeftByFilter = "left-by-filter",
    NotAMultiple = "not-a-multiple",
    NeedsFiller = "needs-filler",
    FillerIsBrief = "filler-is-brief",
    Unchecked = "unchecked",
    BrokerBarred = "broker-barred",
    TopicLeadersUneven = "topic-leaders-uneven",
    TrafficUneven = "traffic-uneven",
    TrafficIgnored = "traffic-ignored",
    NoRoomToGrow = "no-room-to-grow",

    // Applying. A preflight lists findings of equal severity in this order.
    StalePlan = "stale-plan",
    OtherCluster = "other-cluster",
    CannotSee = "cannot-see",
    Alongside = "alongside",
    BelowMinIsr = "below-min-isr",
    Blocked = "blocked",
    Changed = "changed",
    ForeignMove = "foreign-move",
    Fragile = "fragile",
    NoRoom = "no-room",
    Outgrown = "outgrown",
    Unverified = "unverified",
    TooLate = "too-late",
    DirMoveRisk = "dir-move-risk",
    DrainPrepared = "drain-prepared",
    CordonLifted = "cordon-lifted",
    LeaseHeld = "lease-held",
    LeaseUnknown = "lease-unknown",
    RunUnfinished = "run-unfinished",

    // Throttling
    ThrottlesUnknown = "throttles-unknown",
    MoveUnthrottled = "move-unthrottled",

    // Groups and readers
    CommitPassed = "commit-passed",
    CommitBeyondEnd = "commit-beyond-end",
    CommitStale = "commit-stale",
    HiddenUnchecked = "hidden-unchecked",
    GroupsIncomplete = "groups-incomplete",
    OffsetsUnknown = "offsets-unknown",
    MetersUnknown = "meters-unknown",
    TopicsUnread = "topics-unread",
    BlindSpots = "blind-spots",
    PartitionStuck = "partition-stuck",
    GroupStuck = "group-stuck",
    GroupFallingBehind = "group-falling-behind",
    GroupRewound = "group-rewound",
    GroupStopped = "group-stopped",
    RetentionOvertakes = "retention-overtakes",
    LagTooOld = "lag-too-old",
    LagTimeUnknown = "lag-time-unknown",
    TrendUnknown = "trend-unknown",
    NotCaughtUp = "not-caught-up",

    // Load
    BrokerHot = "broker-hot",
    LeadershipHot = "leadership-hot",
    PartitionHot = "partition-hot",
    DiskHot = "disk-hot",
    FailoverLoad = "failover-load",
    TrafficUnexplained = "traffic-unexplained",
    LoadUnknown = "load-unknown",
    LoadUnmatched = "load-unmatched",
    PlacementUnknown = "placement-unknown",
    StampsDisagree = "stamps-disagree",
    PastDeleted = "past-deleted",

    // Producers and transactions
    ProducerIdsHigh = "producer-ids-high",
    ProducerLeak = "producer-leak",
    CountIncomplete = "count-incomplete",
    ScanIncomplete = "scan-incomplete",
    HangingTransaction = "hanging-transaction",
    TransactionUnknown = "transaction-unknown",
    TransactionStuckEnding = "transaction-stuck-ending",
    LongTransaction = "long-transaction",

    // The probe
    ProbeFailed = "probe-failed",
    ProbeLost = "probe-lost",
    ProbeSlow = "probe-slow",
    ProbeBrokerDown = "probe-broker-down",
    ProbeRefused = "probe-refused",
    ProbeTopicMissing = "probe-topic-missing",
    NotProbed = "not-probed",
    ProbeInterrupted = "probe-interrupted",
}
