// How messages are shown: JSON formatted, text as it is, and the rest in hexadecimal.
import { decode, hex, show, toArray, visible } from "./bytes.js";
import { act } from "./dialog.js";
import { pairs, size } from "./format.js";
import { html, useState } from "./ui.js";

export const CLIP_BYTES = 64 << 10;
const DUMP_BYTES = 1024;

function isJSON(text) {
  try {
    return /^\s*[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

// formatJSON moves only white space, since parsing would round large numbers
// and drop repeated names.
function formatJSON(text) {
  let depth = 0;
  const line = change => "\n" + "  ".repeat(Math.min(depth += change, 20));
  return Array.from(text.matchAll(/("(?:[^"\\]|\\.)*")(\s*:)?|\[\s*]|{\s*}|[^\s,[\]{}]+|\S/g), ([token, string, colon]) => {
    if (colon) return [html`<span class="json-name">${visible(string)}</span>`, ": "];
    if (string) return html`<span class="json-string">${visible(string)}</span>`;
    if (token === "{" || token === "[") return token + line(1);
    if (token === "}" || token === "]") return line(-1) + token;
    return token === "," ? token + line(0) : html`<span class="json-literal">${token}</span>`;
  });
}

const hexDump = bytes => (bytes.slice(0, DUMP_BYTES).match(/[^]{1,16}/g) ?? []).map((row, i) =>
  `${(i * 16).toString(16).padStart(4, "0")}  ${Array.from(toArray(row), hex).join(" ").padEnd(47)}  ${row.replace(/[^ -~]/g, ".")}`).join("\n");

function download(bytes) {
  const href = URL.createObjectURL(new Blob([toArray(bytes)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: "message.bin" }).click();
  URL.revokeObjectURL(href);
  return `Saved ${size(bytes.length)}.`;
}

// Value shows one value. If that was clipped, whole() may fetch the rest.
function Value({ value, whole }) {
  const bytes = value.$start ?? value, clipped = bytes !== value;
  const text = decode(bytes, clipped), binary = text === null;
  const partial = clipped || binary && bytes.length > DUMP_BYTES;
  const save = () => act(async () => download(clipped ? await whole() : bytes));
  return html`
    <pre class=${binary ? "dump" : ""}>${binary ? hexDump(bytes) : isJSON(text) ? formatJSON(text) : visible(text)}</pre>
    ${(binary || clipped) && html`<p class="muted">
      ${binary ? "Binary" : "Text"}, ${size(value.$bytes ?? bytes.length)}${partial && "; this is its start"}.
      ${(whole || !clipped) && html` <button type="button" class="link" onClick=${save}>Download</button>`}
    </p>`}`;
}

// Body shows a stream entry's fields, or one value. whole() returns it unclipped.
export const Body = ({ body, whole }) => Array.isArray(body)
  ? html`<dl class="fields">${pairs(body).map(([name, value], i) => html`
      <dt>${show(name)}</dt><dd><${Value} value=${value} whole=${whole && (async () => (await whole())[2 * i + 1])} /></dd>`)}</dl>`
  : html`<${Value} value=${body} whole=${whole} />`;

function preview(body) {
  const start = value => (value.$start ?? value).length > 200 ? show({ $start: (value.$start ?? value).slice(0, 200) }) : show(value);
  const flowing = value => start(value).replace(/(\\x0[9ad])+ */g, decode((value.$start ?? value).slice(0, 200), true) === null ? "$&" : " ");
  if (!Array.isArray(body)) return flowing(body);
  return pairs(body.slice(0, 16)).map(([name, value]) => html`<span class="muted">${start(name)}</span> ${flowing(value)}${"  "}`);
}

function Message({ id, when, body, whole, action, onOpen }) {
  const [open, setOpen] = useState(false);
  function toggled({ target }) {
    setOpen(target.open);
    if (target.open) onOpen?.();
  }
  return html`<li>
    <details onToggle=${toggled}>
      <summary><span class="id">${id}</span><span class="when">${when}</span><span class="preview">${preview(body)}</span></summary>
      ${open && html`<div class="body"><${Body} body=${body} whole=${whole} /></div>`}
    </details>
    ${action}
  </li>`;
}

// Messages lists {key, id, when, body, whole, action}.
export const Messages = ({ messages, onOpen }) => html`<ul class="messages">
  ${messages.map(message => html`<${Message} ...${message} key=${message.key ?? message.id} onOpen=${onOpen} />`)}
</ul>`;
