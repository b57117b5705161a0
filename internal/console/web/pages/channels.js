import { run, subscribe } from "../api.js";
import { fromText, globFor, show } from "../bytes.js";
import { clock, count, pairs } from "../format.js";
import { Messages } from "../message.js";
import { live, usePoll } from "../poll.js";
import { adjust, here } from "../route.js";
import { askToPublish } from "../send.js";
import { Badge, Card, Empty, figure, Header, html, Icon, Loaded, PAGE_ROWS, Pager, Problem, Search, Table, useEffect, useState } from "../ui.js";

const KEPT_MESSAGES = 200;

async function loadChannels(search) {
  const load = async (kind, listing, counting) => {
    const names = (await run(["PUBSUB", listing, globFor(search)])).sort();
    const shown = pairs(await run(["PUBSUB", counting, ...names.slice(0, PAGE_ROWS)]));
    return { total: names.length, rows: shown.map(([name, subscribers]) => ({ kind, name, subscribers })) };
  };
  const [plain, sharded] = await Promise.all([load("channel", "CHANNELS", "NUMSUB"), load("shard", "SHARDCHANNELS", "SHARDNUMSUB")]);
  return { total: plain.total + sharded.total, rows: [...plain.rows, ...sharded.rows] };
}

// useTail keeps the latest messages, and subscribes again whenever the server
// has ended the subscription.
function useTail(kind, channel, following) {
  const [state, setState] = useState({ messages: [], seen: 0 });
  useEffect(() => {
    const stop = new AbortController(), change = changes => stop.signal.aborted || setState(was => ({ ...was, ...changes(was) }));
    async function listen() {
      for await (const [type, ...rest] of subscribe(kind, channel, stop.signal)) {
        if (document.hidden || live.paused) return;
        const message = was => ({ key: was.seen, id: show(rest.at(-2)), when: clock(Date.now()), body: rest.at(-1) });
        if (type.endsWith("message")) change(was => ({ seen: was.seen + 1, messages: [message(was), ...was.messages.slice(0, KEPT_MESSAGES - 1)] }));
        else change(() => type === "sampled" ? { sampled: true } : { listening: true, error: null });
      }
    }
    (async () => {
      while (following && !stop.signal.aborted) {
        if (!document.hidden && !live.paused) await listen().catch(error => change(() => ({ error, listening: false })));
        await new Promise(resolve => setTimeout(resolve, 1000));
      }
    })();
    return () => stop.abort();
  }, [following]);
  return state;
}

function Tail({ kind, channel }) {
  const [following, setFollowing] = useState(true);
  const { messages, listening, sampled, error } = useTail(kind, channel, following);
  return html`<${Card} title=${show(channel)} tools=${html`
      <button class="toggle" aria-pressed=${following} onClick=${() => setFollowing(!following)}>Tail</button>
      <button onClick=${() => adjust({ tail: null, kind: null })}>Close</button>`}>
    <${Problem} error=${error} />
    ${messages.length ? html`<${Messages} messages=${messages} onOpen=${() => setFollowing(false)} />
      <${Pager} note=${sampled ? "The channel is busy, so this is a sample of its messages." : `Newest first; the last ${KEPT_MESSAGES} are kept.`} />`
    : listening && html`<${Empty} icon="channels" title="Listening">Messages appear here as they are published.<//>`}
  <//>`;
}

export function Channels({ params: { q, tail, kind = "channel" } }) {
  const poll = usePoll(() => loadChannels(q ?? ""), [q]);
  const columns = [
    { name: "Channel", kind: "name", cell: c => html`<a href=${here({ tail: c.name, kind: c.kind })}>${show(c.name)}</a>
      ${c.kind === "shard" && html` <${Badge}>sharded<//>`}` },
    { name: "Subscribers", kind: "number", cell: c => figure(c.subscribers) },
  ];
  function listen(event) {
    event.preventDefault();
    const channel = fromText(event.target.elements.channel.value);
    adjust({ tail: channel, kind: channel.includes("*") ? "pattern" : "channel" });
  }
  return html`
    <${Header} title="Channels" note="Pub/Sub channels that have subscribers. Choose one to see its messages.">
      <form class="actions" onSubmit=${listen}>
        <input name="channel" required placeholder="Channel or pattern*" aria-label="Channel or pattern to listen to" spellcheck=${false} />
        <button type="submit">Listen</button>
      </form>
      <button class="primary" onClick=${askToPublish}><${Icon} name="send" />Publish</button>
    <//>
    <div class=${tail == null ? "loaded" : "split"}>
      <${Card} tools=${html`<${Search} label="Search channels" value=${q} onSearch=${q => adjust({ q })} />`}>
        <${Loaded} poll=${poll}>${({ rows, total }) => rows.length ? html`
          <${Table} columns=${columns} rows=${rows} rowKey=${c => c.kind + c.name} />
          ${total > rows.length && html`<${Pager} note="${rows.length} of ${count(total)}. Search to find the others." />`}` : html`
          <${Empty} icon="channels" title=${q ? "No channel matches" : "No subscribers"}>
            A channel is listed while a client subscribes to it by name. Listen to <a href=${here({ tail: "*", kind: "pattern" })}>every channel</a> to
            see what is published.
          <//>`}
        <//>
      <//>
      ${tail != null && html`<${Tail} key=${kind + tail} kind=${kind} channel=${tail} />`}
    </div>`;
}
