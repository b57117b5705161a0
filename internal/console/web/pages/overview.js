import { run } from "../api.js";
import { show } from "../bytes.js";
import { Chart, COLOURS } from "../chart.js";
import { compact, count, duration, latency, parseInfo, plural, rate, size } from "../format.js";
import { usePoll } from "../poll.js";
import { link } from "../route.js";
import { Badge, Card, Choice, figure, Header, html, Loaded, nothing, Notice, Table, Tiles, useState } from "../ui.js";
import { listQueues, NoQueues, QueueTable } from "./queues.js";

const KEPT_SAMPLES = 900;
const POINTS = 100;

async function loadTrends(earlier) {
  const fresh = await run(["QUEUES", "TRENDS", earlier?.["time-ms"].at(-1) ?? 0]);
  return Object.fromEntries(Object.entries(fresh).map(([name, values]) => [name, [...earlier?.[name] ?? [], ...values].slice(-KEPT_SAMPLES)]));
}

// windowOf cuts the last seconds of the trends into about POINTS spans, at
// fixed times so that the lines do not shift as samples come.
function windowOf(trends, seconds) {
  const ms = trends["time-ms"], spanMs = Math.ceil(Math.min(seconds, ms.length) / POINTS) * 1000;
  const ends = ms.flatMap((at, i) => at >= ms.at(-1) - seconds * 1000 &&
    (i === 0 || Math.floor(at / spanMs) !== Math.floor(ms[i + 1] / spanMs)) ? [i] : []);
  const spans = summarise => name => ends.slice(1).map((to, i) => summarise(trends[name], ends[i], to));
  return {
    times: ends.slice(1).map(i => ms[i] / 1000),
    last: spans((values, from, to) => values[to]),
    rate: spans((values, from, to) => values[to] < values[from] ? null : (values[to] - values[from]) * 1000 / (ms[to] - ms[from])),
    worst: spans((values, from, to) => {
      const worst = Math.max(...values.slice(from + 1, to + 1));
      return worst < 0 ? null : worst;
    }),
  };
}

function Charts({ trends, view, follows }) {
  const { teal, violet, amber, rose } = COLOURS;
  const line = (name, colour, values) => ({ name, colour, values });
  const quantiles = of => [line("p50", teal, view.worst(`${of}-p50-ns`)), line("p99", amber, view.worst(`${of}-p99-ns`))];
  const free = trends["disk-free-bytes"].at(-1);
  return html`
    <div class="charts wide">
      <${Chart} title="Messages" times=${view.times} format=${rate} idle=${follows ? "The leader's console shows these" : "No messages in this time"}
        series=${[line("In", teal, view.rate("in")), line("Out", violet, view.rate("out")), line("Published", rose, view.rate("published"))]} />
      <${Chart} title="Sync time" times=${view.times} format=${latency} series=${quantiles("sync")} idle=${follows ? "The leader's console shows this" : "No writes in this time"} />
    </div>
    <div class="charts">
      <${Chart} title="Command latency" times=${view.times} format=${latency} series=${quantiles("command")} />
      <${Chart} title="Memory" times=${view.times} format=${size}
        series=${[line("Data", teal, view.last("data-bytes")), line("Process", violet, view.last("process-bytes"))]} />
      <${Chart} title="Disk" note=${free > 0 && `${size(free)} free`} times=${view.times} format=${size} idle="There is no log"
        series=${[line("Used", teal, view.last("disk-bytes"))]} />
    </div>`;
}

function Members({ status }) {
  const columns = [
    { name: "Member", cell: m => html`<b>${m.id}</b> ${m.id === status.id && html`<span class="muted">this node</span>`}` },
    { name: "Role", cell: m => html`<${Badge} tone=${m.role === "leader" ? "teal" : ""}>${m.role}<//>` },
    { name: "Link", cell: m => html`<${Badge} tone=${m.connected ? "good" : "danger"}>${m.connected ? "connected" : "unreachable"}<//>` },
    { name: "Client address", cell: m => show(m["client-address"]) },
    { name: "Peer address", kind: "optional", cell: m => show(m.address) },
    { name: "Entries behind", kind: "number", cell: m => m.lag < 0 ? nothing() : figure(m.lag) },
  ];
  return html`<${Card} title="Cluster" tools=${html`<span class="muted">Term ${count(status.term)} · ${count(status["commit-index"])} committed</span>`}>
    <${Table} columns=${columns} rows=${status.members} rowKey=${m => m.id} />
  <//>`;
}

function Warnings({ info, status }) {
  return [
    status && !status.ready && "This node cannot serve clients: it has no leader, or is catching up.",
    info?.disk_nearly_full === "1" && "The disk is nearly full, so commands that add data are refused.",
    info?.aof_last_bgrewrite_status === "err" && "The last checkpoint failed. The server's log says why.",
    info?.aof_enabled === "0" && "appendonly is off: a crash loses all writes since the last save.",
  ].filter(Boolean).map(text => html`<${Notice}>${text}<//>`);
}

export function Overview({ identity }) {
  const [seconds, setSeconds] = useState(300);
  const trends = usePoll(loadTrends, [], { everyMs: 1000, cheap: true });
  const queues = usePoll(earlier => listQueues(["SORTBY", "backlog", "LIMIT", 0, 6], earlier));
  const info = usePoll(async () => parseInfo(await run(["INFO", "server", "clients", "persistence"])), [], { everyMs: 5000 }).data;
  const status = usePoll(async () => identity.clustered ? run(["RAFT", "STATUS"]) : null).data;
  const view = trends.data && windowOf(trends.data, seconds), all = queues.data;
  const follows = status && status.role !== "leader";
  const latest = name => !view || follows ? null : rate(view.rate(name).at(-1));
  const note = [status ? `Node ${status.id}, ${status.role}` : status === null && "Single node",
    info && `up ${duration(Math.max(1, info.uptime_in_seconds) * 1000)}`, info && plural(Number(info.connected_clients), "client"), identity.version];
  return html`
    <${Header} title="Overview" note=${note.filter(Boolean).join(" · ")}>
      <${Choice} label="Time shown" options=${[[60, "1 min"], [300, "5 min"], [900, "15 min"]]} value=${seconds} onChoose=${setSeconds} />
    <//>
    <${Warnings} info=${info} status=${status} />
    <${Tiles} tiles=${[
      { name: "In", value: latest("in"), note: "added and pushed" },
      { name: "Out", value: latest("out"), note: "delivered and popped" },
      { name: "Waiting", value: all && compact(all.waiting), note: all && `in ${plural(all.count, "queue")}` },
      { name: "Pending", value: all && compact(all.pending), note: all && `in ${plural(all.groups, "group")}` },
      { name: "Scheduled", value: all && compact(all.scheduled), note: "for later" },
      { name: "Dead letters", value: all && compact(all.dead), tone: all?.dead ? "danger" : "",
        note: all?.dead ? html`<a href=${link("queues", { sort: "dead" })}>See where</a>` : "given up on" },
    ]} />
    <${Loaded} poll=${trends}>${data => html`<${Charts} trends=${data} view=${view} follows=${follows} />`}<//>
    ${status && html`<${Members} status=${status} />`}
    <${Card} title="Largest backlogs" tools=${html`<a href=${link("queues")}>All queues</a>`}>
      <${Loaded} poll=${queues}>${data => data.count ? html`<${QueueTable} queues=${data.queues} />` : html`<${NoQueues} databases=${data.databases} />`}<//>
    <//>`;
}
