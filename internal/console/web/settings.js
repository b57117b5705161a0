// The settings of a stream and of a group, to see and to change.
import { run } from "./api.js";
import { fromText, show } from "./bytes.js";
import { ask } from "./dialog.js";
import { count, duration, size } from "./format.js";
import { usePoll } from "./poll.js";
import { Card, Field, html, Loaded } from "./ui.js";

// A setting that removes can destroy messages when it is set or lowered.
const STREAM = [
  { name: "retain", label: "Retain", choices: ["all", "unacked"], format: String, removes: true, help: "With unacked, an entry goes once every group has acknowledged it." },
  { name: "maxage", label: "Maximum age", unit: "ms", format: duration, removes: true, help: "Older entries go, unless a group still needs them." },
  { name: "maxbytes", label: "Maximum size", unit: "bytes", format: size, removes: true, help: "Past this size the oldest entries go, unless a group still needs them." },
  { name: "maxbacklog", label: "Maximum backlog", unit: "entries", format: count, help: "Producers are refused while a group has this many entries unread or pending." },
  { name: "capture", label: "Capture", format: show, help: "Messages published to channels that match this pattern are added to the stream." },
];

const GROUP = [
  { name: "redeliver", label: "Redeliver after", unit: "ms", format: duration, help: "An entry that is pending this long is handed out again." },
  { name: "backoff", label: "Back off up to", unit: "ms", format: duration, help: "The wait doubles with each delivery, up to this." },
  { name: "maxdeliveries", label: "Maximum deliveries", unit: "times", format: count, help: "After this many failures an entry becomes a dead letter." },
  { name: "deadletter", label: "Dead-letter stream", format: show, help: "Where entries go once the group has given up on them." },
  { name: "consumerttl", label: "Remove consumers after", unit: "ms", format: duration, help: "A consumer idle this long is removed, and its entries are due at once." },
];

const typed = ({ unit }, value) => value ? (unit ? String(value) : show(value)) : "";

function Input({ setting, value }) {
  const { name, label, unit, choices, help } = setting;
  return html`<${Field} label=${unit ? `${label} (${unit})` : label} help=${help}>
    ${choices
      ? html`<select name=${name}>${choices.map(choice => html`<option selected=${choice === value}>${choice}</option>`)}</select>`
      : html`<input name=${name} defaultValue=${typed(setting, value)} placeholder="off" inputmode=${unit && "numeric"} pattern=${unit && "\\d*"} spellcheck=${false} />`}
  <//>`;
}

// Only what was changed is sent, so a name that is not text stays as it is.
function edit(settings, values, set) {
  let warnedOf;
  ask({
    title: "Edit settings",
    body: settings.map(setting => html`<${Input} setting=${setting} value=${values[setting.name]} />`),
    confirm: "Save",
    async action(form) {
      const changed = settings.filter(s => form[s.name].value !== typed(s, values[s.name]));
      const args = changed.flatMap(s => [s.name, fromText(form[s.name].value)]);
      const tightens = ({ name, removes }) => removes &&
        (form[name].value === "unacked" || form[name].value > 0 && form[name].value < (values[name] || Infinity));
      if (changed.some(tightens) && warnedOf !== args.join()) {
        warnedOf = args.join();
        throw new Error("This deletes, for good, the entries past the new limit that no group still needs. Save again to confirm.");
      }
      if (changed.length === 0) return "Nothing was changed.";
      await run([...set, ...args]);
      return "Settings saved.";
    },
  });
}

function Settings({ settings, poll, set }) {
  return html`<${Card} title="Settings" tools=${html`<button disabled=${!poll.data} onClick=${() => edit(settings, poll.data, set)}>Edit settings</button>`}>
    <${Loaded} poll=${poll}>${values => html`<dl class="settings">
      ${settings.map(({ name, label, format, help }) => html`<div>
        <dt>${label}</dt><dd class=${values[name] ? "" : "zero"}>${values[name] ? format(values[name]) : "off"}</dd><dd class="muted">${help}</dd>
      </div>`)}
    </dl>`}<//>
  <//>`;
}

export const StreamSettings = ({ queueKey }) =>
  html`<${Settings} settings=${STREAM} poll=${usePoll(() => run(["XCFGGET", queueKey]))} set=${["XCFGSET", queueKey]} />`;

export const GroupSettings = ({ group }) =>
  html`<${Settings} settings=${GROUP} poll=${{ data: group }} set=${["XGROUP", "CONFIG", group.key, group.name]} />`;
