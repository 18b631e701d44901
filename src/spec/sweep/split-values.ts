// Splits the text of an axis at its commas, as Hydra does: those inside brackets or quotes do not split.
// Hydra refuses text such as `it's` or `:(`. Here a quote or bracket that encloses nothing is an ordinary character.

import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';

const OPENER_OF: Record<string, string> = { ')': '(', ']': '[', '}': '{' };
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/** `name(...)`, taken apart. */
export interface Call {
  name: string;
  inside: string;
}

/** The items as they were typed, but for the spaces next to the commas. `valueOfItem` gives the value of each. */
export function splitItems(text: string, where: SourceLocation): string[] {
  const ends = findGroups(text);
  const lastComma = text.lastIndexOf(',');
  const items: string[] = [];
  let start = 0;
  for (let at = 0; at < text.length; at++) {
    const end = ends.get(at);
    if (text[at] === '\\') at++;
    else if (end !== undefined) at = end;
    else if (text[at] === ',') {
      items.push(text.slice(start, at));
      start = at + 1;
    }
  }
  items.push(text.slice(start));
  if (lastComma < 0) return items;

  let position = 0;
  return items.map((item, index) => {
    if (index < items.length - 1) refuseUnclosed(text, position, item, ends, where);
    position += item.length + 1;
    return items.length > 1 ? item.trim() || item : item;
  });
}

/** An item without the quotes around it, and with `\,` as a comma. */
export function valueOfItem(item: string): string {
  const ends = findGroups(item);
  const [quote = ''] = item;
  if (isQuote(quote) && ends.get(0) === item.length - 1) {
    // As in Hydra, only the backslashes before a quote are escapes.
    return item.slice(1, -1).replace(/(\\+)(.?)/gs, (all, slashes: string, next: string) => {
      return next === quote || next === '' ? slashes.slice(0, slashes.length >> 1) + next : all;
    });
  }
  // What is inside brackets is for the program to read.
  return /^[[{]/.test(item) ? item : item.replace(/\\(.)/gs, (all, next) => (next === ',' ? next : all));
}

/** Undefined unless the whole text is one call. */
export function asCall(typed: string): Call | undefined {
  const text = typed.trim();
  const [start, name] = /^([A-Za-z_][\w.]*) *\(/.exec(text) ?? [];
  if (!start || !name || findGroups(text).get(start.length - 1) !== text.length - 1) return undefined;
  return { name, inside: text.slice(start.length, -1) };
}

const isQuote = (character: string) => character === '"' || character === "'";

/** For each bracket or quote that opens a group, the position of the one that closes it. */
function findGroups(text: string): Map<number, number> {
  const ends = new Map<number, number>();
  const open: number[] = [];
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === '\\') {
      at++;
    } else if (isQuote(character) && !WORD_CHARACTER.test(text.charAt(at - 1))) {
      const end = closingQuote(text, at);
      if (end < 0 || WORD_CHARACTER.test(text.charAt(end + 1))) continue;
      ends.set(at, end);
      at = end;
    } else if ('([{'.includes(character) && !isFace(text, at)) {
      open.push(at);
    } else if (open.length > 0 && OPENER_OF[character] === text[open.at(-1) as number]) {
      ends.set(open.pop() as number, at);
    }
  }
  return ends;
}

/** Such as the bracket of `:(,:)`. No group starts with a comma. */
const isFace = (text: string, at: number) => text[at + 1] === ',';

function closingQuote(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === text[start]) return at;
  }
  return -1;
}

/** An item that starts a list, a call or a quotation and does not end it was cut in two by the comma after it. */
function refuseUnclosed(
  text: string,
  position: number,
  item: string,
  ends: Map<number, number>,
  where: SourceLocation,
): void {
  const [start] = /^\s*(?:[[{"']|\w*\()(?=.)/s.exec(item) ?? [];
  if (!start) return;
  const at = position + start.length - 1;
  const opener = text.charAt(at);
  // `'80s,'90s` are two values that start with an apostrophe.
  if (ends.has(at) || (opener === "'" && /^'\w+$/.test(item.trim()) && text.includes("'", at + 1))) return;
  throw where.error(
    `The ${opener} in ${quoted(item.trim())} is not closed.`,
    'Close it. If it is part of the value, put the whole value in quotes.',
  );
}
