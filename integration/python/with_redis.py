"""One sorted set, scored by due time. WATCH guards the lease of the next job."""

import time

import redis
from redis.cache import CacheConfig
from trial import DELAY_SECONDS, JOBS, URL, TryAgain, work

client = redis.from_url(URL, decode_responses=True)
queued = time.time()
client.zadd("due", {job: i for i, job in enumerate(JOBS)} | {"delayed": queued + DELAY_SECONDS})


def lease(pipe):
    for job in pipe.zrange("due", 0, time.time(), byscore=True, offset=0, num=1):
        pipe.multi()
        pipe.zadd("due", {job: time.time() + 0.1}).hincrby("attempts", job)
        return job


while client.zcard("due"):
    job = client.transaction(lease, "due", value_from_callable=True)
    if job is None:
        time.sleep(0.02)
        continue
    try:
        work(job, int(client.hget("attempts", job)), queued)
    except TryAgain:
        continue
    assert client.zrem("due", job) == 1

# The client-side cache checks the server's name and version, and needs RESP3.
cached = redis.from_url(URL, decode_responses=True, protocol=3, cache_config=CacheConfig())
assert cached.hgetall("attempts") == {job: "1" for job in JOBS} | {"flaky": "3"}
assert cached.get_cache().size == 1
client.delete("attempts")
while cached.hgetall("attempts"):
    time.sleep(0.02)
