import { useEffect, useRef, useState } from "./ui.js";

// A page waits this many times as long as its last answer took, so that however
// large the data is, watching it takes under 2% of the server's time.
const REST = 60;
const LONGEST_REST_MS = 60_000;

export const live = { paused: false };

// refresh has every part of the page load again now.
export const refresh = () => dispatchEvent(new Event("refresh"));

// usePoll calls load, with what it last returned, for as long as the page is
// seen. It starts afresh when inputs change; until then the old data is stale.
// A cheap load is one whose cost does not grow with the data.
export function usePoll(load, inputs = [], { everyMs = 2000, following = true, cheap = false } = {}) {
  const [state, setState] = useState({});
  const follows = useRef();
  follows.current = following;
  useEffect(() => {
    let timer, data, latest = 0;
    const tick = () => follows.current && !live.paused && !document.hidden ? poll() : timer = setTimeout(tick, 500);
    async function poll() {
      clearTimeout(timer);
      const own = ++latest, began = performance.now();
      const next = await load(data).then(data => ({ data }), error => ({ data: error.code === "OFFLINE" ? data : undefined, error }));
      if (own !== latest) return;
      data = next.data;
      setState({ ...next, inputs });
      let restMs = next.error || cheap ? everyMs : Math.max(everyMs, REST * (performance.now() - began));
      if (own === 1) restMs = 1000; // rates need a second look
      if (next.error?.code === "NOPERM") restMs = LONGEST_REST_MS; // each refusal goes to the ACL log
      timer = setTimeout(tick, Math.min(restMs, LONGEST_REST_MS));
    }
    poll();
    addEventListener("refresh", poll);
    return () => {
      latest++;
      clearTimeout(timer);
      removeEventListener("refresh", poll);
    };
  }, inputs);
  return { ...state, stale: inputs.some((input, i) => input !== state.inputs?.[i]) };
}

// withRates adds to a queue its rates since an earlier look at it.
export function withRates(queue, earlier) {
  const at = performance.now();
  const rate = field => earlier && queue[field] >= earlier[field] ? (queue[field] - earlier[field]) * 1000 / (at - earlier.at) : null;
  return { ...queue, at, inRate: rate("in"), outRate: rate("out") };
}
