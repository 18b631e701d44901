/**
 * Combines all calls that are made in one pass of the event loop, so that they cost one request. `work` gets their
 * items, and returns a result or an error for each, in the same order.
 */
export function batched<Item, Result>(
  work: (items: Item[]) => Promise<(Result | Error)[]>,
): (item: Item) => Promise<Result> {
  let batch: { items: Item[]; results: Promise<(Result | Error)[]> } | undefined;
  return async (item) => {
    if (!batch) {
      const items: Item[] = [];
      const gathered = new Promise<void>((resolve) => setImmediate(resolve));
      const results = gathered.then(() => {
        batch = undefined;
        return work(items);
      });
      batch = { items, results };
    }
    const index = batch.items.push(item) - 1;
    const result = (await batch.results)[index];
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
