// Who is connected, and which of their commands were slow.
import { run } from "../api.js";
import { show } from "../bytes.js";
import { duration, latency, moment, plural, size } from "../format.js";
import { usePoll } from "../poll.js";
import { adjust } from "../route.js";
import { Badge, Card, Empty, figure, Header, html, Loaded, nothing, PagedTable, Search } from "../ui.js";

const STATES = { b: "blocked", P: "subscribed", x: "in MULTI", O: "monitor" };

const parseClient = line => Object.fromEntries(Array.from(line.matchAll(/([\w-]+)=([^ ]*)/g), field => field.slice(1)));

// The console's own connections last for one request, and would only flicker.
const loadClients = async () => (await run(["CLIENT", "LIST"])).split("\n").filter(line => line && !line.includes(" fd=0 name=millrace-console "));

export function Clients({ params: { q } }) {
  const poll = usePoll(loadClients, [], { everyMs: 3000 });
  const seconds = s => Number(s) ? duration(s * 1000) : "0s";
  const columns = [
    { name: "Client", kind: "name", cell: c => html`${c.name && html`<b>${show(c.name)}</b> `}<span class=${c.name && "muted"}>${show(c.addr)}</span>` },
    { name: "User", kind: "optional", cell: c => show(c.user) },
    { name: "Library", kind: "optional", cell: c => c["lib-name"] ? show(`${c["lib-name"]} ${c["lib-ver"]}`) : nothing() },
    { name: "Last command", cell: c => html`<code>${c.cmd === "NULL" ? "none" : c.cmd.replace("|", " ")}</code>
      ${Array.from(c.flags, flag => STATES[flag] && html` <${Badge} tone="teal">${STATES[flag]}<//>`)}` },
    { name: "Commands", kind: "number optional", cell: c => figure(Number(c["tot-cmds"])) },
    { name: "Buffers", kind: "number optional", cell: c => size(Number(c["tot-mem"])) },
    { name: "Idle", kind: "number", cell: c => seconds(c.idle) },
    { name: "Connected", kind: "number optional", cell: c => seconds(c.age) },
  ];
  const rows = poll.data?.filter(line => line.toLowerCase().includes((q ?? "").toLowerCase())).map(parseClient);
  return html`
    <${Header} title="Clients" note=${poll.data ? `${plural(poll.data.length, "connection")}, apart from the console's own` : "Connections"} />
    <${Card} tools=${html`<${Search} label="Search clients" value=${q} onSearch=${q => adjust({ q })} />`}>
      <${Loaded} poll=${poll}>${() => rows.length ? html`<${PagedTable} columns=${columns} rows=${rows} rowKey=${c => c.id} />` : html`
        <${Empty} icon="clients" title=${q ? "No client matches" : "No clients"} command=${!q && "millrace cli"}>
          ${q ? "Search for a name, address, user or command." : "Connect with any Redis client, or with the one that is built in."}
        <//>`}
      <//>
    <//>`;
}

export function SlowLog() {
  const poll = usePoll(() => run(["SLOWLOG", "GET", 1000]), [], { everyMs: 3000 });
  const columns = [
    { name: "When", cell: ([, unixSeconds]) => moment(unixSeconds * 1000) },
    { name: "Took", kind: "number", cell: ([, , micros]) => html`<b>${latency(micros * 1000)}</b>` },
    { name: "Command", kind: "name", cell: ([, , , args]) => html`<code>${args.map(show).join(" ")}</code>` },
    { name: "Client", kind: "optional", cell: ([, , , , address, name]) => show(name || address) },
  ];
  return html`
    <${Header} title="Slow log" note="Commands that held up all others for longer than slowlog-log-slower-than. Newest first." />
    <${Card}><${Loaded} poll=${poll}>${calls => calls.length ? html`<${PagedTable} columns=${columns} rows=${calls} rowKey=${([id]) => id} />` : html`
      <${Empty} icon="done" title="No slow commands" command="CONFIG SET slowlog-log-slower-than 1000">To see more, lower the threshold, which is in microseconds.<//>`}
    <//><//>`;
}
