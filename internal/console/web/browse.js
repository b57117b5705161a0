// Paging through the messages of a stream or a list.
import { run } from "./api.js";
import { addedAt, count } from "./format.js";
import { CLIP_BYTES, Messages } from "./message.js";
import { usePoll } from "./poll.js";
import { Card, Choice, html, Loaded, Pager, useCursors, useState } from "./ui.js";

// fitting asks for a page of messages, and for fewer if they are too large together.
async function fitting(command, rows = 25) {
  try {
    return { rows, found: await run(command(rows), CLIP_BYTES) };
  } catch (error) {
    if (error.code !== "TOOLARGE" || rows === 1) throw error;
    return fitting(command, rows / 5);
  }
}

export async function entryFields(key, id, clipBytes) {
  const [entry] = await run(["XRANGE", key, id, id], clipBytes);
  if (!entry) throw new Error("The stream no longer holds this entry.");
  return entry[1];
}

async function streamPage(key, order, start) {
  const { rows, found } = await fitting(rows => order === "newest"
    ? ["XREVRANGE", key, start ?? "+", "-", "COUNT", rows] : ["XRANGE", key, start ?? "-", "+", "COUNT", rows]);
  return {
    messages: found.map(([id, body]) => ({ id, when: addedAt(id), body, whole: () => entryFields(key, id) })),
    next: found.length === rows ? "(" + found.at(-1)[0] : null,
  };
}

async function listPage(key, order, start = 0) {
  const index = i => order === "head" ? start + i : -1 - start - i;
  const { rows, found } = await fitting(rows => ["LRANGE", key, ...[index(0), index(rows - 1)].sort((a, b) => a - b)]);
  const whole = async (i, { $start }) => {
    const [value] = await run(["LRANGE", key, index(i), index(i)]);
    if (!value?.startsWith($start)) throw new Error("The list has moved on.");
    return value;
  };
  return {
    messages: (order === "head" ? found : found.reverse()).map((body, i) => ({ id: `#${count(index(i))}`, body, whole: () => whole(i, body) })),
    next: found.length === rows ? start + rows : null,
  };
}

const KINDS = {
  stream: { page: streamPage, orders: [["newest", "Newest first"], ["oldest", "Oldest first"]] },
  list: { page: listPage, orders: [["head", "From the head"], ["tail", "From the tail"]] },
};

// Browser follows the queue until a message is opened, so that it stays in view.
export function Browser({ queueKey, type, empty, tools }) {
  const { page, orders } = KINDS[type];
  const [order, setOrder] = useState(orders[0][0]);
  const [following, setFollowing] = useState(true);
  const cursors = useCursors();
  const poll = usePoll(() => page(queueKey, order, cursors.start), [order, cursors.start], { everyMs: 1000, following });
  function seek(event) {
    event.preventDefault();
    const { value } = event.target.elements.from;
    value ? cursors.reset(value) : cursors.reset();
  }
  return html`<${Card} tools=${html`
      <${Choice} label="Order" options=${orders} value=${order} onChoose=${chosen => { setOrder(chosen); cursors.reset(); }} />
      ${type === "stream" && html`<form onSubmit=${seek}>
        <input name="from" placeholder="Go to ID" aria-label="Go to ID" pattern="\\d+(-\\d+)?" title="An ID, or Unix milliseconds" />
      </form>`}
      <span class="spacer"></span>
      <button class="toggle" aria-pressed=${following} onClick=${() => setFollowing(!following)}>Tail</button>
      ${tools}`}>
    <${Loaded} poll=${poll}>${({ messages, next }) => messages.length === 0 && cursors.start == null ? empty : html`
      <${Messages} messages=${messages} onOpen=${() => setFollowing(false)} />
      <${Pager} note=${messages.length ? "Open a message to see all of it." : "There are no more."} ...${cursors.pager(next)} />`}
    <//>
  <//>`;
}
