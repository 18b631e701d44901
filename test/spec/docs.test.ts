import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readConfig } from '../../src/spec/config/shape.js';
import { resolveCluster } from '../../src/spec/config.js';
import { jobSchema } from '../../src/spec/keys/generated-files.js';
import { parseYaml } from '../../src/spec/text/yaml.js';
import { specOfText } from './folder.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const examples = (page) => [...read(`docs/${page}`).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => text);

const jobPages = [
  'job-file.md',
  'coming-from.md',
  'data.md',
  'environments.md',
  'experiments.md',
  'groups.md',
  'sweeps.md',
];

test.each(jobPages.flatMap(examples))('example job %# is valid', async (text) => {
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
