import { spawn } from 'node:child_process';
import { once } from 'node:events';

export const median = (numbers: number[]) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

export async function seconds(work: () => unknown) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** Runs a program to its end, throwing its output away. */
export async function quietly([program, ...args]: string[], options = {}) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const [code] = await once(child, 'exit');
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited ${code}: ${stderr}`);
}

interface Contest {
  work: string;
  baseline: string;
  target?: number;
  repeats?: number;
  /** Untimed, before each run of either side. */
  before?(): unknown;
  ours(): unknown;
  theirs(): unknown;
}

/** Times the two sides alternately, after one warm-up run each, and prints a row. */
export async function contest({ repeats = 9, before, ours, theirs, ...row }: Contest) {
  const times = [[], []];
  for (let repeat = -1; repeat < repeats; repeat++) {
    for (const [side, work] of [ours, theirs].entries()) {
      await before?.();
      const took = await seconds(work);
      if (repeat >= 0) times[side].push(took);
    }
  }
  report(row, times[0], times[1]);
}

export function heading(title: string) {
  console.log(`\n### ${title}\n\n| Work | sortie | Baseline | | Ratio | Target |\n|---|---|---|---|---|---|`);
}

export function report(
  { work, baseline, target }: Pick<Contest, 'work' | 'baseline' | 'target'>,
  ours: number[],
  theirs: number[],
) {
  const ratio = median(ours) / median(theirs);
  console.log(
    `| ${work} | ${spread(ours)} | ${baseline} | ${spread(theirs)} | ${ratio.toFixed(2)} | ${verdict(ratio, target)} |`,
  );
}

/** A row for a figure that has a limit and no baseline. */
export function figure(work: string, value: number, unit: string, limit?: number) {
  const shown = Number.isInteger(value) ? value : value.toFixed(value < 10 ? 2 : 0);
  console.log(`| ${work} | ${shown} ${unit} | | | | ${verdict(value, limit)} |`);
}

function verdict(value: number, limit?: number) {
  return limit === undefined ? '' : `${limit}${value <= limit ? '' : ' **missed**'}`;
}

function spread(times: number[]) {
  const [middle, least, most] = [median(times), Math.min(...times), Math.max(...times)].map((time) =>
    time.toFixed(time < 1 ? 3 : 2),
  );
  return times.length > 1 ? `${middle} s (${least}–${most})` : `${middle} s`;
}
