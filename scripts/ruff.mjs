// node scripts/ruff.mjs [--write] FILE...: `ruff check` and `ruff format --check`. With --write it formats the files.
// Ruff's makers publish it on npm only as a WebAssembly library. Using that keeps lint free of pip and conda.
import { readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { PositionEncoding, Workspace } from '@astral-sh/ruff-wasm-nodejs';
import { parse } from 'smol-toml';

const { values, positionals: paths } = parseArgs({ options: { write: { type: 'boolean' } }, allowPositionals: true });
const settings = parse(readFileSync(new URL('../ruff.toml', import.meta.url), 'utf8'));
const ruff = new Workspace(settings, PositionEncoding.Utf32);

const problems = paths.flatMap((path) => [...checkFormat(path), ...checkRules(path)]);
for (const problem of problems) console.log(problem);
console.log(`Checked ${paths.length} Python files. Problems: ${problems.length}.`);
if (problems.length > 0) process.exitCode = 1;

function checkRules(path) {
  const findings = ruff.check(readFileSync(path, 'utf8'));
  return findings.map(({ start_location: at, code, message }) => `${path}:${at.row}:${at.column}: ${code} ${message}`);
}

function checkFormat(path) {
  const text = readFileSync(path, 'utf8');
  let formatted;
  try {
    formatted = ruff.format(text);
  } catch (error) {
    return [`${path}: cannot be formatted: ${error.message}`];
  }
  if (formatted === text) return [];
  if (!values.write) return [`${path}: is not formatted. Run: node scripts/ruff.mjs --write ${path}`];
  writeFileSync(path, formatted);
  return [];
}
