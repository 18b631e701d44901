import { readFileSync } from 'node:fs';
import { parseFacts } from '../../src/slurm/facts.js';

const read = (name) => readFileSync(new URL(`../fixtures/slurm-22.05/${name}.txt`, import.meta.url), 'utf8');

/** Printed by a four-node test cluster with two jobs running and cpu02 drained. */
export const texts = Object.fromEntries(
  ['nodes', 'partitions', 'config', 'limits', 'reservations'].map((name) => [name, read(name)]),
);
export const facts = parseFacts(texts);

/** The recorded line of the idle node gpu01, with some fields changed or added. */
export function nodeLine(fields) {
  let line = texts.nodes.split('\n')[2];
  for (const [key, value] of Object.entries(fields)) {
    const present = new RegExp(`(^| )${key}=\\S*`);
    if (value === undefined) line = line.replace(present, '');
    else
      line = present.test(line)
        ? line.replace(present, (_, gap) => `${gap}${key}=${value}`)
        : `${line} ${key}=${value}`;
  }
  return line;
}
