// The text of JSON.stringify(value, null, 2) in pieces, so that a sweep's 100,000 tasks never make one huge string.

const ITEMS_IN_A_PIECE = 1000;

const hasLongList = (value: unknown): value is object =>
  typeof value === 'object' &&
  value !== null &&
  ((Array.isArray(value) && value.length > ITEMS_IN_A_PIECE) || Object.values(value).some(hasLongList));

export function* jsonPieces(value: unknown, indent = ''): Generator<string> {
  const whole = (part: unknown) => JSON.stringify(part, null, 2).replaceAll('\n', `\n${indent}`);
  if (!hasLongList(value)) {
    yield whole(value ?? null);
  } else if (Array.isArray(value) && value.length > ITEMS_IN_A_PIECE) {
    for (let at = 0; at < value.length; at += ITEMS_IN_A_PIECE) {
      // Without its brackets.
      yield (at === 0 ? '[' : ',') + whole(value.slice(at, at + ITEMS_IN_A_PIECE)).slice(1, -`\n${indent}]`.length);
    }
    yield `\n${indent}]`;
  } else {
    const isList = Array.isArray(value);
    let before = isList ? '[' : '{';
    for (const [key, part] of Object.entries(value)) {
      if (part === undefined && !isList) continue;
      yield `${before}\n${indent}  ${isList ? '' : `${JSON.stringify(key)}: `}`;
      yield* jsonPieces(part, `${indent}  `);
      before = ',';
    }
    yield `\n${indent}${isList ? ']' : '}'}`;
  }
}
