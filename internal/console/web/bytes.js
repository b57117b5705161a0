// Keys and values are byte strings: each character is one byte, as the API
// sends them. They become text only to be shown.

export const toArray = bytes => Uint8Array.from(bytes, c => c.charCodeAt(0));

export const fromText = text => Array.from(new TextEncoder().encode(text), b => String.fromCharCode(b)).join("");

export const hex = byte => byte.toString(16).padStart(2, "0");

// decode returns null for what is not UTF-8, or holds control characters other
// than white space. A clipped value may end in the middle of a character.
export function decode(bytes, clipped = false) {
  if (/[\0-\x08\x0b\x0c\x0e-\x1f\x7f]/.test(bytes)) return null;
  if (!/[\x80-\xff]/.test(bytes)) return bytes;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(toArray(bytes), { stream: clipped });
  } catch {
    return null;
  }
}

// visible spells out the characters that would hide or reorder their neighbours.
export const visible = text =>
  text.replace(/[\x80-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g, c => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

// show returns one line of text for a name or value.
export function show(value) {
  const bytes = value.$start ?? value, clipped = bytes !== value;
  const escape = c => "\\x" + hex(c.charCodeAt(0));
  const text = decode(bytes, clipped) ?? bytes.replace(/[^ -~]/g, escape);
  return visible(text).replace(/[\t\n\r]/g, escape) + (clipped ? "…" : "") || '""';
}

export const unescapeBytes = bytes =>
  bytes.replace(/\\x([0-9a-f]{2})|\\\\/gi, (_, digits) => digits ? String.fromCharCode(parseInt(digits, 16)) : "\\");

// globFor finds what contains the text, unless that is a pattern already.
export const globFor = bytes => bytes.includes("*") ? bytes : `*${bytes.replace(/[?[\]\\]/g, "\\$&")}*`;
