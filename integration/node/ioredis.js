// A reliable list: BLMOVE holds a job in "active" until it is settled, and a
// script moves delayed and failed jobs back when they are due.
import assert from "node:assert/strict";
import Redis from "ioredis";
import { delayMs, jobs, onError, url, work } from "./trial.js";

const redis = new Redis(url, { maxRetriesPerRequest: null }).on("error", onError);
redis.defineCommand("promote", {
  numberOfKeys: 2,
  lua: `local due = redis.call('ZRANGE', KEYS[1], 0, ARGV[1], 'BYSCORE')
    if #due > 0 then
      redis.call('LPUSH', KEYS[2], unpack(due))
      redis.call('ZREM', KEYS[1], unpack(due))
    end`,
});

await redis.zadd("later", Date.now() + delayMs, jobs[0]);
await redis.lpush("waiting", jobs.slice(1));

while ((await redis.scard("complete")) < jobs.length) {
  await redis.promote("later", "waiting", Date.now());
  const job = await redis.blmove("waiting", "active", "RIGHT", "LEFT", 0.05);
  if (job === null) continue;
  const succeeded = await work(job, await redis.hincrby("attempts", job, 1));
  const settle = redis.multi().lrem("active", 1, job);
  if (succeeded) settle.sadd("complete", job);
  else settle.zadd("later", Date.now() + 100, job);
  assert.deepEqual(await settle.exec(), [[null, 1], [null, 1]]);
}
assert.equal(await redis.exists("waiting", "active", "later"), 0);
await redis.quit();
