// Everything that the pages know comes from commands, run as the signed-in user.
import { fromText, show } from "./bytes.js";
import { route } from "./route.js";

const TOKEN = "millrace-token";

// A Refusal's code is the first word of the server's error, such as NOPERM.
export class Refusal extends Error {
  get code() { return this.message.split(" ")[0]; }
}

async function request(method, path, body, signal) {
  const token = localStorage.getItem(TOKEN);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: "Bearer " + token }) };
  const response = await fetch("api/" + path, { method, headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Refusal("OFFLINE the server does not answer");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    localStorage.removeItem(TOKEN);
    if (path !== "session") dispatchEvent(new Event("session"));
    else if (token && method === "GET") return request(method, path);
  }
  throw new Refusal((await response.text()).trim());
}

export const whoAmI = async () => (await request("GET", "session")).json();

export async function signIn(user, password) {
  const response = await request("POST", "session", { user: fromText(user), password: fromText(password) });
  localStorage.setItem(TOKEN, (await response.json()).token);
  dispatchEvent(new Event("session"));
}

export const hasSession = () => localStorage.getItem(TOKEN) !== null;

export async function signOut() {
  await request("DELETE", "session").catch(() => {});
  localStorage.removeItem(TOKEN);
  dispatchEvent(new Event("session"));
}

// run returns a command's reply. Strings longer than clipBytes come as {$start, $bytes}.
export async function run(command, clipBytes = 0) {
  const args = command.map(arg => typeof arg === "number" ? String(arg) : arg);
  const response = await request("POST", "commands", { db: Number(route().params.db ?? 0), commands: [args], clipBytes });
  const [reply] = await response.json();
  if (reply?.$error) throw new Refusal(show(reply.$error));
  return reply;
}

// subscribe yields the server's pushes until it ends the subscription.
export async function* subscribe(kind, channel, signal) {
  const reader = (await request("POST", "tail", { kind, channel }, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done;) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines.map(line => JSON.parse(line));
  }
}
