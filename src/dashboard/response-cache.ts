const FAILURE_TTL_MS = 5000;
/** A slow response is kept for this many times as long as it took, up to a limit, which spares a busy cluster. */
const SLOW_RESPONSE = { factor: 3, maxTtlMs: 10_000 };

interface CachedResponse {
  group: string;
  response: Promise<unknown>;
  expiresAt: number;
}

/** Lets all tabs that make the same request within a short time share one response from the cluster. */
export class ResponseCache {
  readonly #responses = new Map<string, CachedResponse>();

  /** `group` is what the request is about, such as a run's id. `forget` drops a group's responses together. */
  get<T>(group: string, request: string, load: () => Promise<T>, ttlMs: (response: T) => number): Promise<T> {
    const startedAt = Date.now();
    this.#dropIf(({ expiresAt }) => expiresAt <= startedAt);
    const key = JSON.stringify([group, request]);
    const known = this.#responses.get(key);
    if (known) return known.response as Promise<T>;

    const cached = { group, response: load(), expiresAt: Infinity };
    this.#responses.set(key, cached);
    const expireAfter = (ms: number) => {
      const tookMs = Date.now() - startedAt;
      const slowTtlMs = Math.min(SLOW_RESPONSE.factor * tookMs, SLOW_RESPONSE.maxTtlMs);
      cached.expiresAt = Date.now() + Math.max(ms, slowTtlMs);
    };
    cached.response.then(
      (response) => expireAfter(ttlMs(response)),
      () => expireAfter(FAILURE_TTL_MS),
    );
    return cached.response;
  }

  forget(group: string): void {
    this.#dropIf((cached) => cached.group === group);
  }

  #dropIf(condition: (cached: CachedResponse) => boolean): void {
    for (const [key, cached] of this.#responses) {
      if (condition(cached)) this.#responses.delete(key);
    }
  }
}
