const FAILURE_MS = 5000;
const SLOWEST_MS = 10_000;

interface Entry {
  subject: string;
  answer: Promise<unknown>;
  goodUntil: number;
}

/** All tabs that ask the same within a while get one answer. A slow answer is kept longer. */
export class SharedAnswers {
  readonly #entries = new Map<string, Entry>();

  get<T>(subject: string, question: string, ask: () => Promise<T>, lifeMs: (answer: T) => number): Promise<T> {
    const now = Date.now();
    for (const [key, { goodUntil }] of this.#entries) if (goodUntil <= now) this.#entries.delete(key);
    const key = JSON.stringify([subject, question]);
    const known = this.#entries.get(key);
    if (known) return known.answer as Promise<T>;
    const entry = { subject, answer: ask(), goodUntil: Infinity };
    this.#entries.set(key, entry);
    const keep = (ms: number) => {
      entry.goodUntil = Date.now() + Math.max(ms, Math.min(3 * (Date.now() - now), SLOWEST_MS));
    };
    entry.answer.then(
      (answer) => keep(lifeMs(answer)),
      () => keep(FAILURE_MS),
    );
    return entry.answer;
  }

  forget(subject: string): void {
    for (const [key, entry] of this.#entries) if (entry.subject === subject) this.#entries.delete(key);
  }
}
