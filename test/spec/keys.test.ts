import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { JOB_FLAGS, jobFromFlags } from '../../src/spec/flags.js';
import { jobKey, resolveKeys, shapeOfKeys } from '../../src/spec/keys/declaration.js';
import { integer } from '../../src/spec/validation/scalars.js';
import { objectOrigin, SourceLocation } from '../../src/spec/validation/source-location.js';
import { specOfText } from './folder.js';

const where = new SourceLocation(objectOrigin('invalid_job'));

test('job.schema.json and job-types.ts are current', () => {
  const script = fileURLToPath(new URL('../../scripts/generate-job-files.mjs', import.meta.url));
  const { status, stderr } = spawnSync(process.execPath, [script, '--check'], { encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
}, 60_000);

test('a declaration gives validation, the default, the schema and the type', () => {
  const keys = {
    pause: jobKey({
      help: 'Minutes to pause.',
      shape: integer(0, 60),
      default: 2,
      resolvedName: 'pauseSeconds',
      resolve: (minutes) => minutes * 60,
    }),
  };
  const shape = shapeOfKeys(keys);
  const resolved = (typed) => resolveKeys(keys, shape.read(typed, where), { where, frozen: false });

  expect(resolved({})).toEqual({ pauseSeconds: 120 });
  expect(resolved({ Pause: '0' })).toEqual({ pauseSeconds: 0 });
  expect(() => resolved({ pause: 61 })).toThrow('pause: Expected a whole number from 0 to 60');
  expect(shape.schema.properties.pause.description).toBe('Minutes to pause. Default: 2.');
  expect(shape.type).toContain('pause?: number');
});

test('a flag takes its help and completions from its key', () => {
  expect(JOB_FLAGS.find(({ flags }) => flags.includes('--cpus '))).toMatchObject({
    description: 'CPUs per rank, or "share"',
    suggestions: ['share'],
  });
});

test('no flag is declared twice', () => {
  const names = JOB_FLAGS.flatMap(({ flags }) => flags.match(/(?<!\S)--?[\w-]+/g));
  expect(names).toEqual([...new Set(names)]);
});

test('flags for one key and for its fields combine, and an error names the flag at fault', () => {
  expect(jobFromFlags({ retry: '4', retryOn: ['timeout,7'] })).toEqual({ retry: { attempts: 4, on: ['timeout', 7] } });
  expect(jobFromFlags({ retryOn: ['timeout'] })).toEqual({ retry: { on: ['timeout'] } });
  expect(() => jobFromFlags({ retry: 'x', retryOn: ['timeout'] })).toThrow(/^--retry: /);
  expect(() => jobFromFlags({ retry: '4', retryOn: ['x'] })).toThrow(/^--retry-on: /);
});

// Stored runs hold a hash of these fields as JSON. Another order or a new default would make each look changed.
test('the fields of a resolved job keep their order', async () => {
  const spec = await specOfText('{run: x, time: 1h, memory: 1G, key: k, parallel: 2, retry: 2, sweep: {a: [1]}}');
  const { source, workdir, files, clusters, jobs, notes, cwd, ...hashed } = spec;
  expect(Object.keys(JSON.parse(JSON.stringify(hashed))).join(' ')).toBe(
    'name memoryMb timeSeconds sbatch links env secrets mounts run key parallel after retry groups sweep',
  );
});
