import { run } from "./api.js";
import { show } from "./bytes.js";
import { refresh } from "./poll.js";
import { html, Problem, render, useLayoutEffect, useRef, useState } from "./ui.js";

let toastTimer;

function toast(text, tone = "") {
  const place = document.getElementById("toast");
  render(html`<p class=${tone}>${text}</p>`, place);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(null, place), tone ? 10_000 : 4000);
}

// perform runs an action, which returns the words that report it.
async function perform(action) {
  try {
    toast(await action());
    refresh();
  } catch (error) {
    const status = error.code === "READONLY" && await run(["RAFT", "STATUS"]).catch(() => null);
    const leader = status && status.members.find(member => member.id === status.leader);
    if (leader) error.message = `This node only follows. Use the console of the leader: node ${leader.id}, which serves clients at ${show(leader["client-address"])}.`;
    throw error;
  }
}

// act performs an action that needs no confirmation.
export const act = action => perform(action).catch(error => toast(error.message, "danger"));

function Dialog({ title, body, confirm, danger, action, onClose }) {
  const dialog = useRef();
  const [{ busy, error }, setState] = useState({});
  useLayoutEffect(() => dialog.current.showModal(), []);
  function submit(event) {
    event.preventDefault();
    if (busy) return;
    setState({ busy: true });
    perform(() => action(event.target.elements)).then(() => dialog.current?.close(), error => setState({ error }));
  }
  return html`<dialog ref=${dialog} onClose=${onClose} aria-labelledby="dialog-title"><form onSubmit=${submit}>
    <h2 id="dialog-title">${title}</h2>
    ${body}
    <${Problem} error=${error} />
    <div class="actions">
      <button type="button" onClick=${() => dialog.current.close()}>${action ? "Back" : "Close"}</button>
      ${action && html`<button type="submit" class=${danger ? "danger" : "primary"} aria-busy=${busy}>${confirm}</button>`}
    </div>
  </form></dialog>`;
}

const dialogPlace = document.getElementById("dialog");

export const dismiss = () => render(null, dialogPlace);

// ask opens a dialog. Its action gets the form's fields; if it fails, the
// dialog stays, with what was typed.
export function ask(dialog) {
  dismiss();
  // A dialog hears of its closing a frame later, when another may have its place.
  const onClose = event => event.target.isConnected && dismiss();
  render(html`<${Dialog} ...${dialog} onClose=${onClose} />`, dialogPlace);
}
