// A consumer group. Failed jobs are claimed again, and a delayed job is a key
// whose expiry is announced on a second connection.
import assert from "node:assert/strict";
import { createClient } from "redis";
import { delayMs, jobs, onError, url, work } from "./trial.js";

const redis = await createClient({ url }).on("error", onError).connect();
await redis.xGroupCreate("jobs", "workers", "$", { MKSTREAM: true });
await Promise.all(jobs.slice(1).map((job) => redis.xAdd("jobs", "*", { job })));

// Announcements are not stored, so the delay starts after the crash.
async function queueDelayed() {
  const events = await redis.duplicate().on("error", onError).connect();
  await redis.configSet("notify-keyspace-events", "Ex");
  await events.subscribe("__keyevent@0__:expired", async (job) => {
    await events.close();
    await redis.xAdd("jobs", "*", { job });
  });
  await redis.set(jobs[0], "", { expiration: { type: "PX", value: delayMs } });
}

for (let acked = 0; acked < jobs.length; ) {
  const { messages } = await redis.xAutoClaim("jobs", "workers", "w", 100, "0");
  const fresh = await redis.xReadGroup("workers", "w", { key: "jobs", id: ">" }, { COUNT: 7, BLOCK: 50 });
  for (const { id, message } of [...messages, ...(fresh?.[0].messages ?? [])]) {
    const [pending] = await redis.xPendingRange("jobs", "workers", id, id, 1);
    if (!(await work(message.job, pending.deliveriesCounter))) continue;
    acked += await redis.xAck("jobs", "workers", id);
    if (message.job === "crash") await queueDelayed();
  }
}
const stream = await redis.xInfoStream("jobs");
assert.equal(stream.length, jobs.length);
assert.equal((await redis.xPending("jobs", "workers")).pending, 0);
await redis.close();
