// scripts/remote/usual-functions.ts says why a trap must not be the one to load the rest of the program.
import { expect, test } from 'vitest';
import program from '../../remote/main.sh';
import { assemble } from '../../scripts/remote/assemble.js';

const source = assemble('remote/main.sh')
  .map(({ text }) => text)
  .join('\n');
const bodies = new Map([...source.matchAll(/^(\w+)\(\) \{\n(.*?)^\}/gms)].map(([, name, body]) => [name, body]));
const standIns = [...program.matchAll(/printf -v STATE_STAND_INS .*/g)].map(([line]) => line.match(/\w+(?=\{,\})/g));

test.each([
  ['a job', standIns[0], ['open_inbox', 'serve_rank']],
  ['an exec', standIns[1], ['main_exec']],
])('the traps of %s call no stand-in', (_, deferred, setters) => {
  const traps = setters.flatMap((name) => [...bodies.get(name).matchAll(/(?:trap|on_signal \S+) (\w+)/g)]);
  const called = new Set(traps.map(([, name]) => name));
  for (const name of called) for (const word of bodies.get(name).match(/\w+/g)) if (bodies.has(word)) called.add(word);
  expect(called.size).toBeGreaterThan(3);
  expect(deferred.filter((name) => called.has(name))).toEqual([]);
});
