"""redis-py in Sentinel mode. ../cluster_test.go has the rules."""

import sys
import time

from redis.backoff import NoBackoff
from redis.exceptions import ClusterDownError, ConnectionError
from redis.retry import Retry
from redis.sentinel import Sentinel

PASSWORD, *PORTS = sys.argv[1:]
sentinel = Sentinel(
    [("127.0.0.1", int(port)) for port in PORTS],
    min_other_sentinels=2,
    password=PASSWORD,
    sentinel_kwargs={"password": PASSWORD, "retry": Retry(NoBackoff(), 0)},
)
leader = sentinel.master_for("mymaster")
follower = sentinel.slave_for("mymaster", protocol=3)


def persist(client, *command):
    """redis-py's own Retry would go back to the same address, and not ask a Sentinel."""
    while True:
        try:
            return client.execute_command(*command)
        except (ConnectionError, ClusterDownError):
            time.sleep(0.05)


for n in range(90):
    if n in (30, 60):
        print("stop", flush=True)
        input()
    persist(leader, "XADD", "jobs", "IDMP", "p", n, "*", "n", n)
    assert persist(follower, "XLEN", "jobs") == n + 1
