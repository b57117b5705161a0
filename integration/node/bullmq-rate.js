// For ../../bench: adds jobs, works them off, and prints the seconds that each took.
import { Queue, Worker } from "bullmq";

const [url, count] = process.argv.slice(2);
const connection = { url };
const batch = Array(1000).fill({ name: "resize", data: { image: "x".repeat(100) } });

const queue = new Queue("jobs", { connection });
await queue.waitUntilReady();
const start = performance.now();
for (let added = 0; added < count; added += batch.length) await queue.addBulk(batch);
const filled = performance.now();

const worker = new Worker("jobs", async () => {}, { connection, concurrency: 100 });
let completed = 0;
await new Promise((done) => worker.on("completed", () => ++completed == count && done()));
console.log((filled - start) / 1000, (performance.now() - filled) / 1000);
await Promise.all([worker.close(), queue.close()]);
