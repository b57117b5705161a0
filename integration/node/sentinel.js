// The Node clients in Sentinel mode. ../cluster_test.go has the rules.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue, Worker } from "bullmq";
import Redis from "ioredis";
import { createSentinel } from "redis";

const [client, password, ...ports] = process.argv.slice(2);
const sentinels = ports.map((port) => ({ host: "127.0.0.1", port: Number(port) }));
const options = { name: "mymaster", sentinels, password, sentinelPassword: password, maxRetriesPerRequest: null };
const jobs = Array.from({ length: 90 }, (_, n) => String(n));
const xadd = (n) => ["XADD", "jobs", "IDMP", "p", n, "*", "n", n];
const ignore = () => {}; // broken connections; a command that fails still throws

// These clients reconnect by themselves, but throw the replies of a slow election.
async function persist(command) {
  for (;;) {
    try {
      return await command();
    } catch (error) {
      if (!/^(CLUSTERDOWN|LOADING|READONLY) /.test(error.message)) throw error;
      await sleep(50);
    }
  }
}

async function produce(add) {
  for (const n of jobs) {
    if (n === "30" || n === "60") {
      console.log("stop");
      await once(process.stdin.ref(), "data");
      process.stdin.unref();
    }
    await persist(() => add(n));
  }
}

const clients = {
  async ioredis() {
    const writer = new Redis({ ...options, failoverDetector: true }).on("error", ignore);
    const reader = new Redis({ ...options, role: "slave" }).on("error", ignore);
    const seen = [];
    async function consume() {
      for (let last = "0"; seen.length < jobs.length; ) {
        const [[, entries]] = await persist(() => reader.xread("BLOCK", 0, "STREAMS", "jobs", last));
        seen.push(...entries.map(([, [, n]]) => n));
        [last] = entries.at(-1);
      }
    }
    await Promise.all([produce((n) => writer.call(...xadd(n))), consume()]);
    assert.deepEqual(seen, jobs);
  },

  async bullmq() {
    const queue = new Queue("work", { connection: options }).on("error", ignore);
    const redis = new Redis(options).on("error", ignore);
    new Worker("work", (job) => redis.call(...xadd(job.name)), {
      connection: options,
      lockDuration: 3000,
      stalledInterval: 500,
      maxStalledCount: 100,
      runRetryDelay: 100,
    }).on("error", ignore);
    await produce(async (n) => {
      await queue.add(n, {}, { jobId: `job${n}` });
      while ((await queue.getCompletedCount()) <= Number(n)) await sleep(5);
    });
  },

  async "node-redis"() {
    const sentinel = createSentinel({
      name: "mymaster",
      sentinelRootNodes: sentinels,
      nodeClientOptions: { password },
      sentinelClientOptions: { password },
    }).on("error", ignore);
    await sentinel.connect();
    await produce((n) => sentinel.sendCommand(false, xadd(n)));
  },
};

await clients[client]();
process.exit();
