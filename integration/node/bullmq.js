// Four jobs run at once, so the crash cuts commands off in flight. BullMQ finds
// the jobs that this strands by their lapsed locks.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";
import { delayMs, jobs, onError, url, work } from "./trial.js";

const connection = { url, retryStrategy: () => 100 };
const queue = new Queue("jobs", { connection }).on("error", onError);
const events = new QueueEvents("jobs", { connection, lastEventId: "0" }).on("error", onError);
const announced = new Set();
events.on("completed", ({ returnvalue }) => announced.add(returnvalue));

const opts = { attempts: 3, backoff: { type: "exponential", delay: 50 } };
await queue.add(jobs[0], {}, { delay: delayMs });
await queue.addBulk(jobs.slice(1, -3).map((name) => ({ name, data: {}, opts })));
const flows = new FlowProducer({ connection });
const [parent, ...children] = jobs.slice(-3).map((name) => ({ name, queueName: "jobs", opts: { priority: 1 } }));
await flows.add({ ...parent, children });
await flows.close();

const worker = new Worker(
  "jobs",
  async (job) => {
    if (!(await work(job.name, job.attemptsMade + 1))) throw new Error("try again");
    return job.name;
  },
  { connection, concurrency: 4, lockDuration: 3000, stalledInterval: 500, maxStalledCount: 100, runRetryDelay: 100 },
).on("error", (error) => console.error(error.message)); // lapsed locks are reported here too

while (announced.size < jobs.length) await sleep(50);
assert.deepEqual(announced, new Set(jobs));
const counts = Object.entries(await queue.getJobCounts()).filter(([, count]) => count > 0);
assert.deepEqual(counts, [["completed", jobs.length]]);
assert.equal(await queue.getWorkersCount(), 1);
await Promise.all([worker.close(), events.close(), queue.close()]);
