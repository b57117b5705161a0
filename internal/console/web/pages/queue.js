import { run } from "../api.js";
import { Browser } from "../browse.js";
import { fromText, show } from "../bytes.js";
import { Chart, COLOURS } from "../chart.js";
import { ask } from "../dialog.js";
import { compact, count, duration, moment, plural, rate } from "../format.js";
import { CLIP_BYTES, Messages } from "../message.js";
import { usePoll, withRates } from "../poll.js";
import { link } from "../route.js";
import { askToSend } from "../send.js";
import { StreamSettings } from "../settings.js";
import { Badge, Card, Empty, Field, figure, Header, html, Icon, Loaded, nothing, PAGE_ROWS, PagedTable, Tabs, Tiles, useState } from "../ui.js";
import { oldest, TypeBadge } from "./queues.js";

const KEPT_LOOKS = 150;

// loadQueue returns the queue with the looks at it so far. A list that has been
// emptied is gone from the server, but stays on the page.
async function loadQueue(key, earlier) {
  const emptied = earlier?.type === "list" ? { ...earlier, length: 0, waiting: 0, out: earlier.in } : null;
  const found = await run(["QUEUES", "INFO", key]) ?? emptied;
  if (!found) return null;
  const queue = withRates(found, earlier), { waiting, pending, inRate, outRate } = queue;
  return { ...queue, looks: [...earlier?.looks ?? [], { time: Date.now() / 1000, waiting, pending, inRate, outRate }].slice(-KEPT_LOOKS) };
}

function Figures({ queue }) {
  const line = (name, colour, field) => ({ name, colour, values: queue.looks.map(look => look[field]) });
  const times = queue.looks.map(look => look.time), stream = queue.type === "stream";
  const tiles = [
    { name: "Waiting", value: count(queue.waiting), note: stream ? "for the slowest group" : "in the list" },
    { name: "Oldest", value: oldest(queue), note: stream ? "waiting or pending" : "has waited at least" },
    ...stream ? [
      { name: "Pending", value: count(queue.pending), note: "not yet acknowledged" },
      { name: "Dead letters", value: count(queue.dead), note: "given up on", tone: queue.dead ? "danger" : "" },
      { name: "Length", value: count(queue.length), note: queue.length ? `the first is ${duration(queue["first-ms"])} old` : "entries kept" },
    ] : [{ name: "In", value: rate(queue.inRate), note: "pushed" }, { name: "Out", value: rate(queue.outRate), note: "popped" }],
  ];
  return html`<${Tiles} tiles=${tiles} />
    <div class="charts">
      <${Chart} title="Messages" times=${times} format=${rate} idle="No messages since this page was opened"
        series=${[line("In", COLOURS.teal, "inRate"), line("Out", COLOURS.violet, "outRate")]} />
      <${Chart} title="Backlog" times=${times} format=${compact} idle="No backlog"
        series=${[line("Waiting", COLOURS.amber, "waiting"), ...stream ? [line("Pending", COLOURS.violet, "pending")] : []]} />
    </div>`;
}

const askForGroup = key => ask({
  title: "Create a group",
  body: html`<${Field} label="Name"><input name="group" required spellcheck=${false} /><//>
    <${Field} label="Start with"><select name="from"><option value="0">the oldest entry</option><option value="$">new entries only</option></select><//>`,
  confirm: "Create",
  action: form => run(["XGROUP", "CREATE", key, fromText(form.group.value), form.from.value]).then(() => "Group created."),
});

function Groups({ queue: { key, groups } }) {
  const columns = [
    { name: "Group", kind: "name", cell: g => html`<a href=${link("group", { key, group: g.name })}>${show(g.name)}</a>
      ${g.lag > 0 && g.consumers === 0 && html` <${Badge} tone="warning">no consumers<//>`}` },
    { name: "Lag", kind: "number", cell: g => figure(g.lag) },
    { name: "Oldest", kind: "number", cell: g => oldest(g) ?? nothing() },
    { name: "Pending", kind: "number", cell: g => figure(g.pending) },
    { name: "Consumers", kind: "number optional", cell: g => figure(g.consumers) },
    { name: "Redeliveries", kind: "number optional", cell: g => figure(g.redelivered) },
    { name: "Dead", kind: "number", cell: g => g.deadletter ? figure(g.dead, "bad") : nothing() },
  ];
  return html`<${Card} title="Consumer groups" tools=${html`<button onClick=${() => askForGroup(key)}>Create a group</button>`}>
    ${groups.length ? html`<${PagedTable} columns=${columns} rows=${groups} rowKey=${g => g.name} />` : html`
      <${Empty} title="No groups">A group hands each entry to one of its consumers, and keeps it pending until that one acknowledges it.<//>`}
  <//>`;
}

const askToCancel = (key, name) => ask({
  title: "Cancel this entry?",
  body: html`<p><code>${show(name)}</code> will never be added to <code>${show(key)}</code>. This cannot be undone.</p>`,
  confirm: "Cancel the entry",
  danger: true,
  action: async () => await run(["XUNSCHEDULE", key, name]) ? "Entry cancelled." : "It was no longer scheduled.",
});

function Scheduled({ queue: { key, scheduled } }) {
  const [rows, setRows] = useState(PAGE_ROWS);
  const poll = usePoll(() => run(["XSCHEDULED", key, "COUNT", rows], CLIP_BYTES), [rows]);
  const message = ([name, dueMs, body]) => ({
    key: name.$start ?? name, id: show(name), body,
    when: html`<span title=${moment(dueMs)}>${dueMs > Date.now() ? `in ${duration(dueMs - Date.now())}` : "due"}</span>`,
    action: html`<button class="small" onClick=${() => askToCancel(key, name)}>Cancel</button>`,
  });
  return html`<${Card}><${Loaded} poll=${poll}>${entries => entries.length ? html`
    <${Messages} messages=${entries.map(message)} />
    <div class="pager"><span class="muted">The next ${count(entries.length)} of ${plural(Math.max(scheduled, entries.length), "entry", "entries")}</span>
      ${entries.length < scheduled && html`<button onClick=${() => setRows(2 * rows)}>Show more</button>`}</div>` : html`
    <${Empty} icon="slowlog" title="Nothing is scheduled" command="XSCHEDULE key DELAY 60000 * task remind">Send a message with a delay, and it waits here until it is due.<//>`}
  <//><//>`;
}

function Sections({ queue, tab = queue.groups.length ? "groups" : "messages" }) {
  const browser = html`<${Browser} key=${queue.type} queueKey=${queue.key} type=${queue.type}
    empty=${html`<${Empty} title="No messages">They appear here as they arrive.<//>`} />`;
  if (queue.type === "list") return browser;
  const tabs = [
    { id: "groups", name: "Groups", total: queue.groups.length, view: html`<${Groups} queue=${queue} />` },
    { id: "messages", name: "Messages", total: queue.length, view: browser },
    { id: "scheduled", name: "Scheduled", total: queue.scheduled, view: html`<${Scheduled} queue=${queue} />` },
    { id: "settings", name: "Settings", view: html`<${StreamSettings} queueKey=${queue.key} />` },
  ];
  return html`<${Tabs} tabs=${tabs} current=${tab} />${tabs.find(({ id }) => id === tab)?.view}`;
}

export function Queue({ params: { key = "", tab } }) {
  const poll = usePoll(earlier => loadQueue(key, earlier)), queue = poll.data;
  return html`
    <${Header} title=${show(key)} trail=${[["Queues", link("queues")]]} badge=${queue && html`<${TypeBadge} type=${queue.type} />`}>
      ${queue && html`<button class="primary" onClick=${() => askToSend(queue)}><${Icon} name="send" />Send a message</button>`}
    <//>
    <${Loaded} poll=${poll}>${() => queue ? html`<${Figures} queue=${queue} /><${Sections} queue=${queue} tab=${tab} />` : html`
      <${Card}><${Empty} title="There is no such queue">It was deleted, or it is a list that holds no message just now.<//><//>`}
    <//>`;
}
