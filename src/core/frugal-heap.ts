// On a machine with much memory, V8 lets garbage grow to several times the live data. For a very large sweep that is
// hundreds of megabytes, which login nodes do not allow. Collecting sooner is slower, so it begins only when needed.
import { createRequire } from 'node:module';

const MANY_ITEMS = 20_000;

let mayTuneHeap = false;

/** For sortie's own processes. In a program that uses the library, the heap is that program's business. */
export function allowFrugalHeap(): void {
  mayTuneHeap = true;
}

/** Call it before making an object for each of that many tasks or files. */
export function expectItems(count: number): void {
  if (!mayTuneHeap || count < MANY_ITEMS) return;
  mayTuneHeap = false;
  // Loading it would cost every command some milliseconds.
  const v8: typeof import('node:v8') = createRequire(process.execPath)('node:v8');
  v8.setFlagsFromString('--heap-growing-percent=10');
  v8.setFlagsFromString('--semi-space-growth-factor=1');
}
