# Example alert rules for Prometheus; see monitoring.md. They take the scrape
# job to be named millrace. Fit the thresholds to how long your jobs may wait.
groups:
  - name: millrace-queues
    rules:
      - alert: MillraceGroupStuck
        expr: max by (job, db, stream, group) (millrace_group_oldest_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has left an entry of {{ $labels.stream }} unfinished for {{ $value | humanizeDuration }}"
      - alert: MillraceGroupHasNoConsumer
        expr: max by (job, db, stream, group) (millrace_group_lag > 0 and millrace_group_consumers == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} entries of {{ $labels.stream }} wait for {{ $labels.group }}, which has no consumer"
      - alert: MillraceGroupFallingBehind
        expr: max by (job, db, stream, group) (millrace_group_lag > 10000 and deriv(millrace_group_lag[10m]) > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanize }} entries behind {{ $labels.stream }}, and losing ground"
      - alert: MillraceDeadLetters
        expr: sum by (job, db, stream, group) (increase(millrace_group_dead_lettered_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has given up on entries of {{ $labels.stream }}"
      - alert: MillraceListStuck
        expr: max by (job, db, list) (millrace_list_oldest_age_seconds{list=~"celery|rq:queue:.*|queue:.*"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A message has waited in {{ $labels.list }} for {{ $value | humanizeDuration }}"
      - alert: MillraceEntriesLost
        expr: increase(millrace_lost_entries_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Entries on {{ $labels.instance }} were trimmed or deleted before they were acknowledged"

  - name: millrace-server
    rules:
      - alert: MillraceDown
        expr: up{job="millrace"} == 0 or millrace_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not serving clients"
      - alert: MillraceScrapeIncomplete
        expr: millrace_scrape_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gives no {{ $labels.part }} metrics: a script is stuck, or the user lacks a right"
      - alert: MillraceDiskFull
        expr: millrace_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses new data, since its disk is nearly full"
      - alert: MillraceDiskFilling
        expr: predict_linear(millrace_disk_free_bytes[1h], 4 * 3600) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within four hours"
      - alert: MillraceCheckpointFailing
        expr: millrace_checkpoint_failed == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot take a checkpoint, so its log keeps growing"
      - alert: MillraceMemoryNearLimit
        expr: millrace_memory_bytes / (millrace_memory_limit_bytes > 0) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of maxmemory"
      - alert: MillraceSlowSyncs
        expr: histogram_quantile(0.99, rate(millrace_sync_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One sync in a hundred on {{ $labels.instance }} takes over {{ $value | humanizeDuration }}"

  - name: millrace-cluster
    rules:
      - alert: MillraceNoLeader
        expr: millrace_raft_has_leader == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} knows of no leader"
      - alert: MillraceMemberBehind
        expr: (millrace_raft_member_lag > 10000 or millrace_raft_member_connected == 0) and on (instance) millrace_raft_is_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Member {{ $labels.member }} is unreachable or far behind"
      - alert: MillraceLeaderFlapping
        expr: increase(millrace_raft_leader_changes_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has seen the leader change over three times in 15 minutes"
