import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { resolveCluster } from '../../src/spec/config.js';
import { readConfig } from '../../src/spec/config-shape.js';
import { jobSchema } from '../../src/spec/job-schema.js';
import { parseYaml } from '../../src/spec/yaml.js';
import { specOfText } from './folder.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const examples = (page) => [...read(`docs/${page}`).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => text);

test.each([...examples('job-file.md'), ...examples('coming-from.md')])('example job %# is valid', async (text) => {
  const spec = await specOfText(text, { files: { 'shared/vocab.txt': '', 'pyproject.toml': '', 'uv.lock': '' } });
  expect(spec.run ?? spec.script ?? spec.jobs[0].run).toBeDefined();
});

test.each([...examples('configuration.md'), ...examples('sites.md')])('example config %# is valid', async (text) => {
  const [{ value, origin }] = parseYaml(text, 'example', 'invalid_config');
  const { clusters } = readConfig(value, origin, '/');
  for (const [name, config] of Object.entries(clusters))
    expect((await resolveCluster(name, config)).ssh.host).toBeTruthy();
});

test('the job file page names every key', () => {
  const page = read('docs/job-file.md');
  expect(Object.keys(jobSchema.properties).filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
});

test('job.schema.json is current; `node scripts/job-schema.mjs` writes it', () => {
  expect(JSON.parse(read('job.schema.json'))).toEqual(jobSchema);
});
