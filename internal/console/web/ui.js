// The parts that pages are built from. Preact sets all data as text, never as markup.
import { fromText, decode } from "./bytes.js";
import { count } from "./format.js";
import { here } from "./route.js";

export const html = htm.bind(preact.h);
export const { render } = preact;
export const { useEffect, useLayoutEffect, useRef, useState } = preactHooks;

const ICONS = {
  overview: "M3 13h4l3-8 4 14 3-6h4",
  queues: "M12 3 3 8l9 5 9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  channels: "M12 12h.01M8.5 8.5a5 5 0 0 0 0 7m7-7a5 5 0 0 1 0 7M5.6 5.6a9 9 0 0 0 0 12.8M18.4 5.6a9 9 0 0 1 0 12.8",
  clients: "M4 5h16v11H4zM9 20h6M12 16v4",
  slowlog: "M12 5a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 9v4l3 2M10 2h4",
  send: "M21 3 10 14M21 3l-7 18-4-7-7-4z",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM21 21l-5-5",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  warning: "M12 4 2.5 20h19zM12 10v4M12 17h.01",
  done: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM8 12.5l3 3 5-6",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
};

export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

export function Header({ title, trail = [], badge, note, children }) {
  useEffect(() => { document.title = `${title} · millrace`; }, [title]);
  return html`<header class="page-header">
    <div>
      ${trail.length > 0 && html`<nav class="trail" aria-label="Breadcrumb">${trail.map(([name, href]) => html`<a href=${href}>${name}</a>`)}</nav>`}
      <div class="title"><h1>${title}</h1>${badge}</div>
      ${note && html`<p class="muted">${note}</p>`}
    </div>
    <div class="actions">${children}</div>
  </header>`;
}

export const Card = ({ title, tools, children }) => html`<section class="card">
  ${(title || tools) && html`<div class="card-head">${title && html`<h2>${title}</h2>`}${tools}</div>`}
  ${children}
</section>`;

export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

export const Tiles = ({ tiles }) => html`<dl class="tiles">
  ${tiles.map(({ name, value, note, tone = "" }) => html`<div class="tile ${tone}">
    <dt>${name}</dt><dd class="figure">${value ?? "–"}</dd><dd class="muted">${note}</dd>
  </div>`)}
</dl>`;

export const Empty = ({ icon = "inbox", title, command, children }) => html`<div class="empty">
  <${Icon} name=${icon} /><h3>${title}</h3><p>${children}</p>${command && html`<code>${command}</code>`}
</div>`;

const ADVICE = {
  OFFLINE: "The server does not answer. The page goes on by itself once it does.",
  NOPERM: "Your user lacks a right that this needs.",
};

export const Notice = ({ tone = "warning", children }) => html`<div class="notice ${tone}"><${Icon} name="warning" /><div>${children}</div></div>`;

export const Problem = ({ error }) => error && html`<div role="alert"><${Notice} tone="danger">
  ${ADVICE[error.code]} ${error.code !== "OFFLINE" && error.message}
<//></div>`;

// Loaded shows what usePoll returned: a problem, a wait, or children(data).
export const Loaded = ({ poll: { data, error, stale }, children }) => html`
  <${Problem} error=${error} />
  ${data !== undefined ? html`<div class="loaded" aria-busy=${stale}>${children(data)}</div>` : !error && html`<p class="loading">Loading…</p>`}`;

// A column has a name and a cell(row), and may have a kind (a class) and a sort parameter.
export function Table({ columns, rows, rowKey, sort }) {
  const heading = column => html`<th class=${column.kind} scope="col"
      aria-sort=${sort && column.sort === sort ? (sort === "name" ? "ascending" : "descending") : null}>
    ${sort && column.sort ? html`<a href=${here({ sort: column.sort, page: null })}>${column.name}</a>` : column.name}
  </th>`;
  return html`<div class="scroll"><table>
    <thead><tr>${columns.map(heading)}</tr></thead>
    <tbody>${rows.map(row => html`<tr key=${rowKey(row)}>${columns.map(c => html`<td class=${c.kind}>${c.cell(row)}</td>`)}</tr>`)}</tbody>
  </table></div>`;
}

// figure plays a zero down, and marks what needs attention.
export const figure = (n, tone = "") => html`<span class=${n ? tone : "zero"}>${count(n)}</span>`;
export const nothing = () => html`<span class="zero">–</span>`;

export const Tabs = ({ tabs, current }) => html`<nav class="tabs" aria-label="Sections">
  ${tabs.map(({ id, name, total }) => html`<a href=${here({ tab: id, page: null })} aria-current=${id === current ? "page" : null}>
    ${name}${total > 0 && html`<span class="total">${count(total)}</span>`}
  </a>`)}
</nav>`;

export const Choice = ({ label, options, value, onChoose }) => html`<div class="choice" role="group" aria-label=${label}>
  ${options.map(([id, name]) => html`<button type="button" aria-pressed=${id === value} onClick=${() => onChoose(id)}>${name}</button>`)}
</div>`;

// Search reports its text, as bytes, once typing pauses.
export function Search({ label, value, onSearch }) {
  const timer = useRef(), input = useRef();
  useEffect(() => () => clearTimeout(timer.current), []);
  useLayoutEffect(() => {
    if (document.activeElement !== input.current) input.current.value = decode(value ?? "") ?? "";
  }, [value]);
  function typed() {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => onSearch(fromText(input.current.value) || null), 200);
  }
  return html`<label class="search"><${Icon} name="search" />
    <input ref=${input} type="search" placeholder=${label} aria-label=${label} onInput=${typed} spellcheck=${false} /><kbd aria-hidden="true">/</kbd>
  </label>`;
}

export const Pager = ({ note, onBack, onNext }) => html`<div class="pager">
  <span class="muted">${note}</span>
  ${(onBack || onNext) && html`<button disabled=${!onBack} onClick=${onBack}>Previous</button><button disabled=${!onNext} onClick=${onNext}>Next</button>`}
</div>`;

export const PAGE_ROWS = 50;

export function NumberedPager({ page, total, onPage }) {
  const from = page * PAGE_ROWS, to = Math.min(total, from + PAGE_ROWS);
  return html`<${Pager} note=${from < to ? `${count(from + 1)}–${count(to)} of ${count(total)}` : `${count(total)} in all`}
    onBack=${page > 0 && (() => onPage(Math.min(page - 1, Math.floor(Math.max(0, total - 1) / PAGE_ROWS))))} onNext=${to < total && (() => onPage(page + 1))} />`;
}

// PagedTable pages through rows that are all at hand.
export function PagedTable({ rows, ...table }) {
  const [chosen, setPage] = useState(0);
  const page = Math.min(chosen, Math.floor(Math.max(0, rows.length - 1) / PAGE_ROWS));
  return html`<${Table} ...${table} rows=${rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)} />
    ${rows.length > PAGE_ROWS && html`<${NumberedPager} page=${page} total=${rows.length} onPage=${setPage} />`}`;
}

// useCursors keeps the starts of the pages so far, for data that is paged by ID.
export function useCursors() {
  const [starts, setStarts] = useState([]);
  return {
    start: starts.at(-1),
    reset: (...to) => setStarts(to),
    pager: next => ({ onBack: starts.length > 0 && (() => setStarts(starts.slice(0, -1))), onNext: next != null && (() => setStarts([...starts, next])) }),
  };
}

export const Field = ({ label, help, children }) => html`<label class="field">
  <span>${label}</span>${children}${help && html`<small class="muted">${help}</small>`}
</label>`;
