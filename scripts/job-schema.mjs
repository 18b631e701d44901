// Writes job.schema.json from the definition that validates jobs.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const options = { bundle: true, write: false, format: 'esm', platform: 'node' };
const { outputFiles } = await build({ entryPoints: ['src/spec/job-schema.ts'], ...options });
const { jobSchema } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
writeFileSync('job.schema.json', JSON.stringify(jobSchema));
execFileSync('node_modules/.bin/biome', ['format', '--write', 'job.schema.json'], { stdio: 'inherit' });
