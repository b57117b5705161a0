// The job handler that the Node clients share. ../doc.go has the rules.
import { once } from "node:events";

export const [url, ...jobs] = process.argv.slice(2);
export const delayMs = 2000;
const queuedMs = Date.now();

// work reports success.
export async function work(job, attempt) {
  if (job === "flaky" && attempt < 3) return false;
  if (job === "crash") {
    console.log("crash");
    await once(process.stdin.ref(), "data");
    process.stdin.unref();
  }
  console.log("done", job, String(attempt), String(Date.now() - queuedMs));
  return true;
}

// The crash breaks connections, and clients mend them. Other errors are faults.
export function onError(error) {
  if (!/ECONNRE|EPIPE|Socket closed|Connection is closed/.test(error.message)) throw error;
}
