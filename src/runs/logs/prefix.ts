/** An unfinished line waits this long for its end, so that two ranks' lines are not cut into each other. */
export const HOLD_MS = 700;
const HOLD_BYTES = 64 * 1024;

/** Merges several logs into one stream in which each line starts with its source's prefix. */
export class Prefixer {
  // Latin-1 keeps every byte as it is.
  readonly #held = new Map<object, { prefix: string; text: string; since: number }>();
  /** The source whose last output did not end its line. */
  #open: object | undefined;
  #afterReturn = false;

  get isHolding(): boolean {
    return this.#held.size > 0;
  }

  push(source: object, prefix: string, bytes: Buffer): Buffer {
    const held = this.#held.get(source);
    const text = (held?.text ?? '') + bytes.toString('latin1');
    const lineEnd = Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1;
    const end = text.length - lineEnd > HOLD_BYTES ? text.length : lineEnd;
    this.#held.delete(source);
    if (end < text.length) {
      const since = held && end === 0 ? held.since : Date.now();
      this.#held.set(source, { prefix, text: text.slice(end), since });
    }
    return Buffer.from(this.#render(source, prefix, text.slice(0, end)), 'latin1');
  }

  /** What has waited long enough; at the end, everything. */
  flush(isEnd: boolean): Buffer {
    let output = '';
    for (const [source, { prefix, text, since }] of this.#held) {
      if (!isEnd && Date.now() - since < HOLD_MS) continue;
      this.#held.delete(source);
      output += this.#render(source, prefix, text);
    }
    if (isEnd && this.#open) output += '\n';
    return Buffer.from(output, 'latin1');
  }

  #render(source: object, prefix: string, text: string): string {
    if (!text) return '';
    const mark = Buffer.from(prefix).toString('latin1');
    const continuesLine = this.#open === source && (!this.#afterReturn || text.startsWith('\n'));
    const interruptsOther = this.#open !== undefined && this.#open !== source;
    // A lone carriage return redraws the line, so the prefix goes after it.
    const startsWithRedraw = /^\r(?!\n)/.test(text);
    const lead = (interruptsOther ? '\n' : '') + (continuesLine || startsWithRedraw ? '' : mark);
    this.#open = text.endsWith('\n') ? undefined : source;
    this.#afterReturn = text.endsWith('\r');
    return lead + text.replace(/\n(?!$|\r(?!\n))|\r(?!\n|$)/g, (end) => end + mark);
  }
}
