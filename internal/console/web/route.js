// The page and its parameters live in the URL's fragment, as #/queue?key=jobs,
// so that every view can be linked to. Values are byte strings.
import { hex } from "./bytes.js";

const encode = value => String(value).replace(/[^\w.:~-]/g, c => "%" + hex(c.charCodeAt(0)).toUpperCase());
const decode = value => value.replace(/%([0-9a-f]{2})/gi, (_, digits) => String.fromCharCode(parseInt(digits, 16)));

export function route() {
  const [, page, query = ""] = location.hash.match(/^#?\/?([^?]*)(?:\?(.*))?/);
  const params = Object.fromEntries(Array.from(query.matchAll(/(\w+)=([^&]*)/g), ([, name, value]) => [name, decode(value)]));
  return { page: page || "overview", params };
}

// link leads to a page, in the current database unless params name another.
export function link(page, params = {}) {
  const query = Object.entries({ db: route().params.db, ...params }).filter(([, value]) => value != null);
  return `#/${page}${query.length ? "?" : ""}${query.map(([name, value]) => `${name}=${encode(value)}`).join("&")}`;
}

// here leads to the current page with some parameters changed.
export const here = changes => link(route().page, { ...route().params, ...changes });

export const adjust = changes => location.replace(here(changes));
