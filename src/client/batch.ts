/**
 * Turns calls that are made together into one. `work` gets their items and gives a result or an error for each.
 */
export function batched<Item, Result>(
  work: (items: Item[]) => Promise<(Result | Error)[]>,
): (item: Item) => Promise<Result> {
  let waiting: { items: Item[]; results: Promise<(Result | Error)[]> } | undefined;
  return async (item) => {
    if (!waiting) {
      const items: Item[] = [];
      const gathered = new Promise<void>((resolve) => setImmediate(resolve));
      const results = gathered.then(() => {
        waiting = undefined;
        return work(items);
      });
      waiting = { items, results };
    }
    const at = waiting.items.push(item) - 1;
    const result = (await waiting.results)[at];
    if (result instanceof Error) throw result;
    return result as Result;
  };
}

/** The function's value, or the error that it throws. */
export function attempt<T>(work: () => T): T | Error {
  try {
    return work();
  } catch (error) {
    return error as Error;
  }
}
