// The dialogs that send a message.
import { run } from "./api.js";
import { fromText, show, unescapeBytes } from "./bytes.js";
import { ask } from "./dialog.js";
import { plural } from "./format.js";
import { Choice, Field, html, useState } from "./ui.js";

const Escapes = () => html`<label class="check"><input type="checkbox" name="escapes" /> Read <code>\\xFF</code> as a byte</label>`;
const Text = ({ label }) => html`<${Field} label=${label}><textarea name="value" rows="5" spellcheck=${false}></textarea><//>`;
const bytesOf = (form, input) => (form.escapes.checked ? unescapeBytes : String)(fromText(input.value));

function EntryForm() {
  const [rows, setRows] = useState([0]);
  return html`
    ${rows.map(row => html`<div class="pair" key=${row}>
      <${Field} label="Field"><input name="field" defaultValue=${row ? "" : "data"} required spellcheck=${false} /><//>
      <${Field} label="Value"><textarea name="value" rows="3" spellcheck=${false}></textarea><//>
      ${row > 0 && html`<button type="button" class="link" onClick=${() => setRows(rows.filter(r => r !== row))}>Remove</button>`}
    </div>`)}
    <p><button type="button" class="link" onClick=${() => setRows([...rows, rows.at(-1) + 1])}>Add a field</button></p>
    <${Field} label="Delay in seconds" help="Leave it empty to send now."><input name="delay" type="number" min="0" step="any" /><//>`;
}

const ElementForm = () => html`<${Text} label="Value" />
  <${Field} label="Push to"><select name="push"><option value="LPUSH">the head (LPUSH)</option><option value="RPUSH">the tail (RPUSH)</option></select><//>`;

function SendForm({ queue }) {
  const [type, setType] = useState(queue?.type ?? "stream");
  return html`
    ${!queue && html`<${Field} label="Queue" help="It is created if it does not exist."><input name="key" required spellcheck=${false} /><//>
      <${Choice} label="Type" options=${[["stream", "Stream"], ["list", "List"]]} value=${type} onChoose=${setType} />`}
    <${type === "stream" ? EntryForm : ElementForm} /><${Escapes} />`;
}

async function send(queue, form) {
  const key = queue?.key ?? bytesOf(form, form.key);
  if (form.push) return `Pushed. ${show(key)} holds ${plural(await run([form.push.value, key, bytesOf(form, form.value)]), "message")}.`;
  const fields = Array.from(form).filter(input => input.name === "field" || input.name === "value").map(input => bytesOf(form, input));
  const delayMs = Math.round(form.delay.value * 1000);
  return delayMs > 0
    ? `Scheduled as ${await run(["XSCHEDULE", key, "DELAY", delayMs, "*", ...fields])}.`
    : `Sent as ${await run(["XADD", key, "*", ...fields])}.`;
}

// askToSend sends to a queue, or to one that the user names.
export const askToSend = queue => ask({
  title: queue ? `Send to ${show(queue.key)}` : "Send a message",
  body: html`<${SendForm} queue=${queue} />`,
  confirm: "Send",
  action: form => send(queue, form),
});

export const askToPublish = () => ask({
  title: "Publish a message",
  body: html`<${Field} label="Channel"><input name="channel" required spellcheck=${false} /><//><${Text} label="Message" /><${Escapes} />`,
  confirm: "Publish",
  action: async form => `Published to ${plural(await run(["PUBLISH", bytesOf(form, form.channel), bytesOf(form, form.value)]), "subscriber")}.`,
});
