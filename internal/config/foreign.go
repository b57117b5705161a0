package config

import (
	"fmt"
	"slices"
	"strings"
)

// inertNames lists the settings of Redis and Valkey that tune what millrace
// does not have, or that matter only once a refused setting is on. A value
// after = is the default that CONFIG GET shows.
const inertNames = `
active-defrag-cycle-max active-defrag-cycle-min active-defrag-cycle-us active-defrag-ignore-bytes
active-defrag-max-scan-fields active-defrag-threshold-lower active-defrag-threshold-upper
active-expire-effort=1 activedefrag=no activerehashing=yes always-show-logo aof-load-corrupt-tail-max-size
aof-rewrite-cpulist aof-rewrite-incremental-fsync aof-timestamp-enabled aof-use-rdb-preamble=yes
aof_rewrite_cpulist array-slice-size array-sparse-kmax array-sparse-kmin
auto-aof-rewrite-percentage=100 availability-zone bgsave-cpulist bgsave_cpulist bind-source-addr bio-cpulist bio_cpulist
cluster-allow-pubsubshard-when-down cluster-allow-reads-when-down cluster-allow-replica-migration
cluster-announce-bus-port cluster-announce-client-ipv4 cluster-announce-client-ipv6 cluster-announce-client-port
cluster-announce-client-tls-port cluster-announce-hostname cluster-announce-human-nodename cluster-announce-ip
cluster-announce-port cluster-announce-tls-port cluster-blacklist-ttl cluster-compatibility-sample-ratio
cluster-config-file cluster-config-save-behavior cluster-databases cluster-link-sendbuf-limit
cluster-manual-failover-timeout cluster-migration-barrier cluster-node-timeout cluster-port
cluster-preferred-endpoint-type cluster-replica-no-failover cluster-replica-validity-factor
cluster-require-full-coverage cluster-slave-no-failover cluster-slave-validity-factor
cluster-slot-migration-handoff-max-lag-bytes cluster-slot-migration-log-max-len
cluster-slot-migration-write-pause-timeout cluster-slot-stats-enabled commandlog-execution-slower-than
commandlog-large-reply-max-len commandlog-large-request-max-len commandlog-reply-larger-than
commandlog-request-larger-than commandlog-slow-execution-max-len crash-log-enabled crash-memcheck-enabled disable-thp
dual-channel-replication-enabled dynamic-hz=yes enable-debug-command=no enable-module-command=no enable-protected-configs=no
extended-redis-compatibility hash-max-listpack-entries=512 hash-max-listpack-value=64 hash-max-ziplist-entries=512
hash-max-ziplist-value=64 hash-seed hide-user-data-from-log hz=10 ignore-warnings import-mode io-threads=1
io-threads-do-reads jemalloc-bg-thread key-memory-histograms latency-tracking-info-percentiles lazyfree-lazy-eviction=no
lazyfree-lazy-expire=no lazyfree-lazy-server-del=no lazyfree-lazy-user-del=no lazyfree-lazy-user-flush=no lfu-decay-time=1
lfu-log-factor=10 list-compress-depth=0 list-max-listpack-size=-2 list-max-ziplist-size=-2 locale-collate log-format
log-timestamp-format lookahead lua-replicate-commands masterauth masteruser max-new-connections-per-cycle
max-new-tls-connections-per-cycle maxmemory-eviction-tenacity min-replicas-max-lag min-slaves-max-lag mptcp
no-appendfsync-on-rewrite oom-score-adj oom-score-adj-values prefetch-batch-max-size primaryauth primaryuser
proc-title-template propagation-error-behavior rdb-del-sync-files rdb-save-incremental-fsync rdb-version-check
rdbchecksum=yes rdbcompression=yes rdma-bind rdma-completion-vector rdma-rx-size repl-backlog-size repl-backlog-ttl
repl-disable-tcp-nodelay repl-diskless-load repl-diskless-sync repl-diskless-sync-delay repl-diskless-sync-max-replicas
repl-mptcp repl-ping-replica-period repl-ping-slave-period repl-timeout replica-announce-ip replica-announce-port
replica-announced replica-full-sync-buffer-limit replica-ignore-disk-write-errors replica-ignore-maxmemory
replica-lazy-flush replica-priority replica-read-only replica-serve-stale-data sanitize-dump-payload=yes server-cpulist
server_cpulist set-max-intset-entries=512 set-max-listpack-entries=128 set-max-listpack-value=64 set-proc-title
shutdown-timeout slave-announce-ip slave-announce-port slave-ignore-maxmemory
slave-lazy-flush slave-priority slave-read-only slave-serve-stale-data slot-migration-max-failover-repl-bytes
slowlog-entry-max-argc slowlog-entry-max-string-len socket-mark-id
stream-node-max-bytes=4096 supervised syslog-facility syslog-ident tcp-backlog=511 tls-auto-reload-interval tls-client-cert-file
tls-client-key-file tls-client-key-file-pass tls-cluster tls-dh-params-file tls-prefer-server-ciphers tls-replication
tls-session-cache-size tls-session-cache-timeout tls-session-caching vset-force-single-threaded-execution
zset-max-listpack-entries=128 zset-max-listpack-value=64 zset-max-ziplist-entries=128 zset-max-ziplist-value=64`

// Refusal is a setting of Redis or Valkey that millrace lacks and that would
// change safety or behaviour if it were ignored. Only its Off values pass.
type Refusal struct {
	Name string
	Off  []string
	Why  string
}

// Refusals lists the settings that are refused unless they are off.
func Refusals() []Refusal {
	const noReplication = "millrace does not take part in Redis's replication"
	const goTLS = "millrace uses Go's cipher suites, an unencrypted key file and one CA file"
	return []Refusal{
		{"replicaof", []string{"", "no one"}, noReplication},
		{"slaveof", []string{"", "no one"}, noReplication},
		{"min-replicas-to-write", []string{"0"}, noReplication},
		{"min-slaves-to-write", []string{"0"}, noReplication},
		{"cluster-enabled", []string{"no"}, "millrace has no Redis Cluster mode"},
		{"loadmodule", []string{""}, "millrace has no modules"},
		{"syslog-enabled", []string{"no"}, "millrace logs to standard error or to logfile"},
		{"rdma-port", []string{"0"}, "millrace has no RDMA"},
		{"unixsocketgroup", []string{""}, "the socket takes the group of the process"},
		{"tls-auth-clients-user", []string{"off"}, "TLS clients sign in with AUTH"},
		{"tls-ca-cert-dir", []string{""}, goTLS},
		{"tls-ciphers", []string{""}, goTLS},
		{"tls-ciphersuites", []string{""}, goTLS},
		{"tls-key-file-pass", []string{""}, goTLS},
	}
}

func (c *Config) foreignSettings() (all []Setting) {
	for entry := range strings.FieldsSeq(inertNames) {
		name, initial, _ := strings.Cut(entry, "=")
		secret := strings.HasSuffix(name, "auth") || strings.HasSuffix(name, "-pass")
		all = append(all, Setting{Name: name, Default: initial, Words: true, Secret: secret, Value: Value{
			Get: func() string { return c.inert[name] },
			Set: func(s string) error { c.inert[name] = s; return nil },
		}})
	}
	for _, r := range Refusals() {
		all = append(all, Setting{Name: r.Name, Default: r.Off[0], Words: true, Secret: strings.HasSuffix(r.Name, "-pass"), Value: Value{
			Get: func() string { return r.Off[0] },
			Set: func(s string) error {
				if !slices.Contains(r.Off, strings.ToLower(s)) {
					return fmt.Errorf("not supported: %s", r.Why)
				}
				return nil
			},
		}})
	}
	return all
}
