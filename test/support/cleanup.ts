import { AsyncLocalStorage } from 'node:async_hooks';

type Cleanup = () => Promise<void>;
const currentTest = new AsyncLocalStorage<Cleanup[]>();
const ofFile: Cleanup[] = [];

/** Runs `cleanup` once: when the returned function is called, or else after the current test or file. */
export function cleanUpLater(scope: 'test' | 'file', cleanup: Cleanup): Cleanup {
  let done: Promise<void> | undefined;
  const once = () => {
    done ??= cleanup();
    return done;
  };
  ((scope === 'test' && currentTest.getStore()) || ofFile).push(once);
  return once;
}

/** Runs a test and then its cleanups. Concurrent tests each have their own list. */
export async function withCleanup(test: () => Promise<void>) {
  const cleanups: Cleanup[] = [];
  try {
    await currentTest.run(cleanups, test);
  } finally {
    await cleanUp(cleanups);
  }
}

export async function cleanUp(cleanups = ofFile) {
  while (cleanups.length > 0) await cleanups.pop()?.();
}
