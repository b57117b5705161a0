import { run } from "../api.js";
import { Browser, entryFields } from "../browse.js";
import { show } from "../bytes.js";
import { act, ask } from "../dialog.js";
import { count, duration, plural } from "../format.js";
import { Body, CLIP_BYTES } from "../message.js";
import { usePoll } from "../poll.js";
import { here, link } from "../route.js";
import { GroupSettings } from "../settings.js";
import {
  Badge, Card, Empty, Field, figure, Header, html, Loaded, Notice, PAGE_ROWS, PagedTable, Pager, Table, Tabs, Tiles, useCursors,
} from "../ui.js";
import { oldest } from "./queues.js";

const QUIET_MS = 60_000;

async function loadGroup(key, name) {
  const group = (await run(["QUEUES", "INFO", key]))?.groups.find(g => g.name === name);
  return group ? { ...group, key, members: await run(["XINFO", "CONSUMERS", key, name]) } : null;
}

// Diagnosis says why a group may be stuck.
function Diagnosis({ group: { lag, pending, members, redeliver } }) {
  const idleMs = members.reduce((least, m) => Math.min(least, m.idle), Infinity);
  const abandoned = members.reduce((sum, m) => sum + (m.idle > QUIET_MS ? m.pending : 0), 0);
  if (lag + pending > 0 && members.length === 0) {
    return html`<${Notice}>The group has work but no consumer. Start a worker that reads it with <code>XREADGROUP</code>.<//>`;
  }
  if (lag > 0 && idleMs > QUIET_MS) {
    return html`<${Notice}>Entries are waiting, but no consumer has asked for any in ${duration(idleMs)}. Check that the workers are running.<//>`;
  }
  return abandoned > 0 && redeliver === 0 && html`<${Notice}>
    Consumers that have gone quiet hold ${plural(abandoned, "entry", "entries")}, and the group does not
    redeliver. <a href=${here({ tab: "settings" })}>Turn redelivery on</a> to hand them to others.
  <//>`;
}

function Entry({ queueKey, id }) {
  const poll = usePoll(() => entryFields(queueKey, id, CLIP_BYTES), [], { following: false });
  return html`<${Loaded} poll=${poll}>${body => html`<${Body} body=${body} whole=${() => entryFields(queueKey, id)} />`}<//>`;
}

const askToAcknowledge = ({ key, name }, id) => ask({
  title: "Acknowledge this entry?",
  body: html`<p><code>${id}</code> will count as done, and <code>${show(name)}</code> will never get it again. This cannot be undone.</p>`,
  confirm: "Acknowledge",
  danger: true,
  action: async () => await run(["XACK", key, name, id]) ? "Entry acknowledged." : "It was no longer pending.",
});

// SILENT takes the delivery back, so releasing never makes a dead letter.
const release = ({ key, name, redeliver }, id) => act(async () => {
  if (!await run(["XNACK", key, name, "SILENT", "IDS", 1, id])) return "It was no longer pending.";
  return redeliver ? "Entry released: the next reader gets it." : "Entry released. The group does not redeliver, so a consumer has to claim it.";
});

function Pending({ group }) {
  const cursors = useCursors();
  const poll = usePoll(() => run(["XPENDING", group.key, group.name, cursors.start ?? "-", "+", PAGE_ROWS]), [cursors.start]);
  const view = id => ask({ title: id, body: html`<${Entry} queueKey=${group.key} id=${id} />` });
  const columns = [
    { name: "Entry", cell: ([id]) => html`<button class="link id" onClick=${() => view(id)}>${id}</button>` },
    { name: "Consumer", kind: "name optional", cell: ([, consumer, idleMs]) => idleMs < 0 ? html`<${Badge}>released<//>` : show(consumer) },
    { name: "Held for", kind: "number", cell: ([, , idleMs]) => idleMs >= 0 && duration(idleMs) },
    { name: "Deliveries", kind: "number optional", cell: ([, , , n]) => n > Number.MAX_SAFE_INTEGER ? html`<${Badge} tone="danger">fatal<//>` : figure(n, n > 1 ? "warn" : "") },
    { name: html`<span class="unseen">Actions</span>`, kind: "number", cell: ([id]) => html`
      <button class="small" onClick=${() => release(group, id)}>Release</button>
      <button class="small" onClick=${() => askToAcknowledge(group, id)}>Acknowledge</button>` },
  ];
  return html`<${Card}><${Loaded} poll=${poll}>${entries => entries.length === 0 && !cursors.start
    ? html`<${Empty} icon="done" title="Nothing is pending">Entries are here from when a consumer gets them until it acknowledges them.<//>`
    : html`<${Table} columns=${columns} rows=${entries} rowKey=${([id]) => id} />
      <${Pager} note="Oldest first" ...${cursors.pager(entries.length === PAGE_ROWS ? "(" + entries.at(-1)[0] : null)} />`}
  <//><//>`;
}

function Consumers({ group: { members } }) {
  const ago = ms => ms < 0 ? "never" : ms < 1000 ? "just now" : `${duration(ms)} ago`;
  const columns = [
    { name: "Consumer", kind: "name", cell: m => html`${show(m.name)} ${m.idle > QUIET_MS && html`<${Badge} tone="warning">quiet<//>`}` },
    { name: "Pending", kind: "number", cell: m => figure(m.pending) },
    { name: "Last asked", kind: "number", cell: m => ago(m.idle) },
    { name: "Last got an entry", kind: "number optional", cell: m => ago(m.inactive) },
  ];
  return html`<${Card}>${members.length ? html`<${PagedTable} columns=${columns} rows=${members} rowKey=${m => m.name} />` : html`
    <${Empty} icon="clients" title="No consumers" command="XREADGROUP GROUP group worker-1 BLOCK 5000 STREAMS key >">A consumer joins by reading under a name of its own.<//>`}
  <//>`;
}

const askToRedrive = ({ key, name, deadletter }) => ask({
  title: "Redrive dead letters?",
  body: html`<p>This group's letters leave <code>${show(deadletter)}</code>, oldest first, and are delivered to <code>${show(name)}</code> again.</p>
    <${Field} label="How many" help="Leave it empty for all."><input name="limit" type="number" min="1" /><//>`,
  confirm: "Redrive",
  action: async ({ limit }) => `Redrove ${plural(await run(["XGROUP", "REDRIVE", key, name, ...limit.value ? ["COUNT", limit.value] : []]), "letter")}.`,
});

function DeadLetters({ group }) {
  if (!group.deadletter) {
    return html`<${Card}><${Empty} title="No dead-letter stream">
      <a href=${here({ tab: "settings" })}>Name one in the settings</a>, with a limit on deliveries, and entries that always fail are set aside there.
    <//><//>`;
  }
  return html`<${Browser} key=${group.deadletter} queueKey=${group.deadletter} type="stream"
    tools=${html`<button class="primary" disabled=${!group.dead} onClick=${() => askToRedrive(group)}>Redrive</button>`}
    empty=${html`<${Empty} icon="done" title="No dead letters">Entries that the group gives up on go to <code>${show(group.deadletter)}</code>.<//>`} />`;
}

function Sections({ group, tab = "pending" }) {
  const tabs = [
    { id: "pending", name: "Pending", total: group.pending, view: html`<${Pending} group=${group} />` },
    { id: "consumers", name: "Consumers", total: group.consumers, view: html`<${Consumers} group=${group} />` },
    { id: "dead", name: "Dead letters", total: group.dead, view: html`<${DeadLetters} group=${group} />` },
    { id: "settings", name: "Settings", view: html`<${GroupSettings} group=${group} />` },
  ];
  return html`
    <${Diagnosis} group=${group} />
    <${Tiles} tiles=${[
      { name: "Lag", value: count(group.lag), note: "yet to be read" },
      { name: "Oldest", value: oldest(group), note: "unread or pending" },
      { name: "Pending", value: count(group.pending), note: "not yet acknowledged" },
      { name: "Redeliveries", value: count(group.redelivered), note: "since the server started" },
      { name: "Dead letters", value: count(group.dead), note: group.deadletter ? `in ${show(group.deadletter)}` : "off", tone: group.dead ? "danger" : "" },
    ]} />
    <${Tabs} tabs=${tabs} current=${tab} />${tabs.find(({ id }) => id === tab)?.view}`;
}

export function Group({ params: { key = "", group = "", tab } }) {
  const poll = usePoll(() => loadGroup(key, group));
  return html`
    <${Header} title=${show(group)} badge=${html`<${Badge}>group<//>`} trail=${[["Queues", link("queues")], [show(key), link("queue", { key })]]} />
    <${Loaded} poll=${poll}>${found => found ? html`<${Sections} group=${found} tab=${tab} />` : html`
      <${Card}><${Empty} title="There is no such group">It or its stream was deleted.<//><//>`}
    <//>`;
}
