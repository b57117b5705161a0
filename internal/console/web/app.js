// The frame around the pages: who is signed in, navigation, theme and shortcuts.
import { hasSession, signOut, whoAmI } from "./api.js";
import { show } from "./bytes.js";
import { dismiss } from "./dialog.js";
import { Channels } from "./pages/channels.js";
import { Clients, SlowLog } from "./pages/clients.js";
import { Group } from "./pages/group.js";
import { Overview } from "./pages/overview.js";
import { Queue } from "./pages/queue.js";
import { Queues } from "./pages/queues.js";
import { SignIn } from "./pages/signin.js";
import { live, refresh } from "./poll.js";
import { link, route } from "./route.js";
import { html, Icon, Problem, render, useLayoutEffect, useRef, useState } from "./ui.js";

const PAGES = new Map([
  ["overview", { view: Overview, name: "Overview" }],
  ["queues", { view: Queues, name: "Queues" }],
  ["queue", { view: Queue, under: "queues" }],
  ["group", { view: Group, under: "queues" }],
  ["channels", { view: Channels, name: "Channels" }],
  ["clients", { view: Clients, name: "Clients" }],
  ["slowlog", { view: SlowLog, name: "Slow log" }],
  ["signin", { view: SignIn }],
]);

const THEME = "millrace-theme";
const applyTheme = () => { document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? ""; };

// Switching back to the system's theme follows the system again.
function switchTheme() {
  if (localStorage.getItem(THEME)) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  applyTheme();
}

function focusSearch(event) {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    search.focus();
  }
}

function Sidebar({ identity, current }) {
  const [paused, setPaused] = useState(live.paused);
  function togglePause() {
    setPaused(live.paused = !paused);
    if (paused) refresh();
  }
  return html`<aside>
    <a class="brand" href=${link("overview")}><img src="icon.svg" alt="" width="28" height="28" />millrace</a>
    <nav aria-label="Pages">${Array.from(PAGES).filter(([, page]) => page.name).map(([id, { name }]) => html`
      <a href=${link(id)} aria-current=${id === current ? "page" : null}><${Icon} name=${id} />${name}</a>`)}
    </nav>
    <div class="controls">
      <button class="toggle" aria-pressed=${!paused} onClick=${togglePause} title="Pause or resume updates">${paused ? "Paused" : "Live"}</button>
      <button onClick=${switchTheme} aria-label="Switch between light and dark" title="Switch between light and dark"><${Icon} name="theme" /></button>
    </div>
    <div class="user">
      <span title="Signed in as">${show(identity.user)}</span>
      ${hasSession() ? html`<button class="link" onClick=${signOut}>Sign out</button>` : html`<a href=${link("signin")}>Sign in</a>`}
    </div>
  </aside>`;
}

function App() {
  const [{ page, params }, setRoute] = useState(route);
  const [{ identity, error }, setSession] = useState({});
  const main = useRef(), arrived = useRef(false);
  useLayoutEffect(() => {
    const identify = () => whoAmI().then(identity => setSession({ identity }), error => {
      setSession({ error });
      if (error.code !== "NOAUTH") setTimeout(identify, 3000);
    });
    addEventListener("hashchange", () => setRoute(route()));
    addEventListener("session", identify);
    addEventListener("keydown", focusSearch);
    identify();
  }, []);
  const subject = JSON.stringify([page, params.db, params.key, params.group, identity?.user]);
  useLayoutEffect(() => {
    if (arrived.current) {
      dismiss(); // it was about another queue, database or user
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    arrived.current = Boolean(identity);
  }, [subject]);

  if (error?.code === "NOAUTH") return html`<main class="alone"><${SignIn} /></main>`;
  if (!identity) return html`<main class="alone"><${Problem} error=${error} /></main>`;
  const { view, under } = PAGES.get(page) ?? PAGES.get("overview");
  return html`<div class="frame">
    <button class="skip" onClick=${() => main.current.focus()}>Skip to the page</button>
    <${Sidebar} identity=${identity} current=${under ?? page} />
    <main ref=${main} tabindex="-1"><${view} key=${subject} params=${params} identity=${identity} /></main>
  </div>`;
}

applyTheme();
render(html`<${App} />`, document.getElementById("app"));
