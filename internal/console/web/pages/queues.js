import { run } from "../api.js";
import { globFor, show } from "../bytes.js";
import { duration, plural, rate } from "../format.js";
import { usePoll, withRates } from "../poll.js";
import { adjust, link, route } from "../route.js";
import { askToSend } from "../send.js";
import { Badge, Card, Choice, Empty, figure, Header, html, Icon, Loaded, nothing, NumberedPager, PAGE_ROWS, Search, Table } from "../ui.js";

export async function listQueues(options, earlier) {
  const page = await run(["QUEUES", "LIST", ...options]);
  return { ...page, queues: page.queues.map(q => withRates(q, earlier?.queues.find(was => was.key === q.key))) };
}

export const oldest = of => of.lag || of.waiting || of.pending ? duration(of["oldest-ms"]) : null;
export const TypeBadge = ({ type }) => html`<${Badge} tone=${type === "stream" ? "teal" : "violet"}>${type}<//>`;

export function QueueTable({ queues, sort }) {
  const deepest = Math.max(1, ...queues.map(q => q.waiting));
  const flow = n => n ? rate(n) : html`<span class="zero">${rate(n)}</span>`;
  const unread = q => q.groups.some(g => g.lag > 0 && g.consumers === 0);
  // No group waits for these entries, so they are no backlog, and are played down.
  const unclaimed = q => q.type === "stream" && q.groups.length === 0 && q.length > 0;
  const columns = [
    { name: "Name", sort: "name", kind: "name", cell: q => html`<a href=${link("queue", { key: q.key })}>${show(q.key)}</a>
      ${unread(q) && html` <${Badge} tone="warning">no consumers<//>`}` },
    { name: "Type", kind: "optional", cell: q => html`<${TypeBadge} type=${q.type} />
      ${q.type === "stream" && html` <span class="muted">${q.groups.length ? plural(q["group-count"], "group") : "no group"}</span>`}` },
    { name: "Waiting", sort: "waiting", kind: "number", cell: q => html`
      ${unclaimed(q) ? figure(q.length, "zero") : figure(q.waiting)}<span class="bar optional"><i style=${{ width: `${Math.ceil(100 * q.waiting / deepest)}%` }}></i></span>` },
    { name: "Oldest", sort: "oldest", kind: "number", cell: q => oldest(q) ?? (unclaimed(q) ? html`<span class="zero">${duration(q["first-ms"])}</span>` : nothing()) },
    { name: "Pending", sort: "pending", kind: "number optional", cell: q => q.groups.length ? figure(q.pending) : nothing() },
    { name: "Dead", sort: "dead", kind: "number", cell: q => q.groups.length ? figure(q.dead, "bad") : nothing() },
    { name: "Scheduled", sort: "scheduled", kind: "number optional", cell: q => q.type === "stream" ? figure(q.scheduled) : nothing() },
    { name: "Length", sort: "length", kind: "number optional", cell: q => figure(q.length) },
    { name: "In", kind: "number optional", cell: q => flow(q.inRate) },
    { name: "Out", kind: "number optional", cell: q => flow(q.outRate) },
  ];
  return html`<${Table} columns=${columns} rows=${queues} rowKey=${q => q.key} sort=${sort} />`;
}

export function NoQueues({ databases }) {
  const other = databases.find(db => db !== Number(route().params.db ?? 0));
  return html`<${Empty} title="No queues yet" command="XADD jobs * task hello">
    Every stream and list that you may read appears here. <button class="link" onClick=${() => askToSend()}>Send a message</button> to
    make one, ${other == null ? "or" : html`look in <a href=${link("queues", { db: other })}>database ${other}</a>, or`} run this in any Redis client.
  <//>`;
}

function Databases({ db, held }) {
  const all = [...new Set([0, db, ...held])].sort((a, b) => a - b);
  return all.length > 1 && html`<select aria-label="Database" value=${db} onChange=${event => adjust({ db: event.target.value, page: null })}>
    ${all.map(n => html`<option value=${n}>Database ${n}</option>`)}
  </select>`;
}

export function Queues({ params }) {
  const { q, type, sort = "backlog" } = params, page = Math.max(0, parseInt(params.page) || 0);
  const options = [...q ? ["MATCH", globFor(q)] : [], ...type ? ["TYPE", type] : [], "SORTBY", sort, "LIMIT", page * PAGE_ROWS, PAGE_ROWS];
  const poll = usePoll(earlier => listQueues(options, earlier), [q, type, sort, page]);
  const empty = data => q || type
    ? html`<${Empty} icon="search" title="No queue matches">Search for any part of a name, or for a pattern such as <code>jobs:*</code>.<//>`
    : html`<${NoQueues} databases=${data.databases} />`;
  return html`
    <${Header} title="Queues" note="Streams and lists. A list is here only while it holds a message.">
      <button class="primary" onClick=${() => askToSend()}><${Icon} name="send" />Send a message</button>
    <//>
    <${Card} tools=${html`
        <${Search} label="Search queues" value=${q} onSearch=${q => adjust({ q, page: null })} />
        <${Choice} label="Type" options=${[[null, "All"], ["stream", "Streams"], ["list", "Lists"]]} value=${type ?? null} onChoose=${type => adjust({ type, page: null })} />
        <span class="spacer"></span>
        <${Databases} db=${Number(params.db ?? 0)} held=${poll.data?.databases ?? []} />`}>
      <${Loaded} poll=${poll}>${data => data.count === 0 ? empty(data) : html`
        <${QueueTable} queues=${data.queues} sort=${sort} />
        <${NumberedPager} page=${page} total=${data.count} onPage=${page => adjust({ page })} />`}
      <//>
    <//>`;
}
