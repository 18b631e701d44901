// Writes the files that follow from the declarations in src/spec/keys/. With --check, it only fails if one is stale.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const options = { bundle: true, write: false, format: 'esm', platform: 'node' };
const { outputFiles } = await build({ entryPoints: ['src/spec/keys/generated-files.ts'], ...options });
const { generatedFiles } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

for (const [path, input] of Object.entries(generatedFiles())) {
  const text = execFileSync('node_modules/.bin/biome', ['format', `--stdin-file-path=${path}`], { input });
  if (!process.argv.includes('--check')) {
    writeFileSync(path, text);
  } else if (!text.equals(readFileSync(path))) {
    console.error(`${path} is out of date. Run: npm run generate`);
    process.exitCode = 1;
  }
}
