// The keys of a job file and the values that they take, read from job.schema.json.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export async function observeJobKeys(build: string) {
  return describe('job', JSON.parse(readFileSync(join(build, 'job.schema.json'), 'utf8')));
}

function describe(path: string, schema): string[] {
  const values = [schema.type, schema.$ref, schema.enum?.map((value) => JSON.stringify(value))].flat();
  const facts = values.filter(Boolean).map((value) => `${path}: ${value}`);
  for (const alternative of schema.anyOf ?? []) facts.push(...describe(path, alternative));
  for (const [key, value] of Object.entries(schema.properties ?? {})) {
    facts.push(...describe(`${path}.${key}`, value));
    if (!schema.required?.includes(key)) facts.push(`${path}.${key} is optional`);
  }
  if (schema.items) facts.push(...describe(`${path}[]`, schema.items));
  if (schema.additionalProperties) facts.push(...describe(`${path}[key]`, schema.additionalProperties));
  return facts;
}
