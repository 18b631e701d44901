// Keeps secrets out of an export. sortie stores no secret's value, so it goes by those that it can find out.
import { withoutTokens } from '../../snapshot/credentials.js';
import { CHUNK_BYTES } from '../../snapshot/read.js';
import type { Scalar } from '../../spec/types.js';

/** A shorter value would be found all over. */
const SHORTEST_VALUE = 6;
/** A plain word, so that it breaks no YAML or JSON. */
const REDACTED = 'REDACTED';
/** `HF_TOKEN` and `DB_PASSWORD`, but not `MAX_TOKENS`, `EOS_TOKEN` or `SORT_KEY`. */
const SECRET_NAME =
  /(^|_)((?<!(BOS|EOS|PAD|UNK|SEP|CLS|MASK|STOP)_)TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)_?KEY)$/i;
/** Such a name means a secret only with a long value of letters and digits, as for `WANDB_KEY`. */
const DOUBTFUL_NAME = /(^|_)(KEY|AUTH|TOKEN|SECRET|PASSWORD)(_|$)/i;
const RANDOM_VALUE = /^(?=.*\d)(?=.*[a-z])[\w+=-][\w+=/-]{15,}$/i;
const PASSWORD_IN_URL = /:\/\/[^/\s:@]+:[^/\s@]+@/;

/** For a variable that was not declared as a secret. */
export function looksSecret(name: string, value: string): boolean {
  if (value.length < SHORTEST_VALUE) return false;
  if (DOUBTFUL_NAME.test(name) && RANDOM_VALUE.test(value)) return true;
  return (
    (SECRET_NAME.test(name) && !/^[/~$]/.test(value)) ||
    PASSWORD_IN_URL.test(value) ||
    withoutTokens(value, '') !== value
  );
}

export class KnownSecrets {
  /** As strings of bytes, longest first. */
  #values: string[] = [];

  add(value: string): void {
    // A log is searched line by line.
    const lines = value.split(/[\r\n]+/).filter((line) => line.length >= SHORTEST_VALUE);
    const bytes = lines.map((line) => Buffer.from(line).toString('latin1'));
    this.#values = [...new Set([...this.#values, ...bytes])].sort((a, b) => b.length - a.length);
  }

  /** Takes those of the values that look like secrets. */
  addFrom(variables: Record<string, Scalar> = {}): void {
    for (const [name, value] of Object.entries(variables)) if (looksSecret(name, `${value}`)) this.add(`${value}`);
  }

  /** For a file such as `.env`. Lines that are not `NAME=VALUE` are passed over. */
  addFromText(text: string): void {
    const assignments = [...text.matchAll(/^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']+)/gm)];
    this.addFrom(Object.fromEntries(assignments.map(([, name, value]) => [name, value])));
  }

  /** Also blanks out whatever has the form of a well-known token. */
  redact(bytes: Buffer): Buffer {
    const text = this.#values.reduce((rest, value) => rest.replaceAll(value, REDACTED), bytes.toString('latin1'));
    return Buffer.from(withoutTokens(text, REDACTED), 'latin1');
  }

  /** A chunk may end within a secret, so its last line waits for the next. */
  async *redactStream(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let held: Buffer = Buffer.alloc(0);
    for await (const chunk of chunks) {
      const bytes = Buffer.concat([held, chunk]);
      const lineEnd = Math.max(bytes.lastIndexOf('\n'), bytes.lastIndexOf('\r')) + 1;
      yield this.redact(bytes.subarray(0, lineEnd));
      held = bytes.subarray(lineEnd);
      if (held.length < 4 * CHUNK_BYTES) continue;
      const long = this.redact(held);
      yield long.subarray(0, -CHUNK_BYTES);
      held = long.subarray(-CHUNK_BYTES);
    }
    yield this.redact(held);
  }

  /** Returns a test for one file's chunks, which must be given in order. */
  finder(): (chunk: Buffer) => boolean {
    const overlap = this.#values[0]?.length ?? 0;
    let tail: Buffer = Buffer.alloc(0);
    return (chunk) => {
      if (overlap === 0) return false;
      const bytes = Buffer.concat([tail, chunk]);
      tail = bytes.subarray(-overlap);
      return this.#values.some((value) => bytes.includes(value, 0, 'latin1'));
    };
  }
}
