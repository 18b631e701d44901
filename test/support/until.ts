import { setTimeout as sleep } from 'node:timers/promises';

/** Polls `condition` until its result is truthy, and returns that result. `what` completes "Gave up waiting for". */
export async function until<T>(condition: () => T | Promise<T>, what = String(condition), timeoutMs = 90_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 25; ; pause = Math.min(pause * 1.5, 500)) {
    const answer = await condition();
    if (answer) return answer as NonNullable<T>;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(pause);
  }
}
