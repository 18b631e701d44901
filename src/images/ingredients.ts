// What goes into a Dockerfile's image, as far as a plain reading can tell.
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../plan/ids.js';
import { decodeText } from '../spec/text/decode.js';
import { versionOf } from './cache.js';

/** Variables, patterns, quoting, URLs, here-documents and the whole context are left to the builder's own cache. */
const PLAIN_PATH = /^(?!\.\/?$|\/$)[\w./+-]+$/;

/** The version of the files that it copies, and the images that it starts from. Undefined when in doubt. */
export function readIngredients(recipe: { dockerfile: string; context: string }) {
  try {
    const text = decodeText(readFileSync(recipe.dockerfile), {
      label: recipe.dockerfile,
      code: 'invalid_job',
      skipsComments: true,
    });
    if (/^\s*#\s*escape\s*=|--mount=(?!type=(cache|ssh|tmpfs)\b)/im.test(text)) return undefined;
    const instructions = text
      .replace(/^\s*#.*\n?/gm, '')
      .replace(/\\[ \t]*\r?\n\s*/g, ' ')
      .split('\n');
    const [sources, bases]: [string[], string[]] = [[], []];
    for (const instruction of instructions) {
      const [verb = '', ...words] = instruction.trim().split(/\s+/);
      const operands = words.filter((word) => !word.startsWith('--'));
      const from = words.find((word) => word.startsWith('--from='))?.slice('--from='.length);
      if (/^from$/i.test(verb)) bases.push(operands[0] ?? '');
      else if (/^(copy|add)$/i.test(verb) && from) bases.push(from);
      else if (/^(copy|add)$/i.test(verb)) sources.push(...operands.slice(0, -1));
    }
    if (bases.some((base) => base.includes('$')) || !sources.every((source) => PLAIN_PATH.test(source)))
      return undefined;
    const ignores = [
      `${recipe.dockerfile}.dockerignore`,
      ...['.dockerignore', '.containerignore'].map((name) => join(recipe.context, name)),
    ];
    const paths = [...sources.map((source) => join(recipe.context, source)), ...ignores];
    return { files: digest(text, paths.map(versionsBelow)), bases };
  } catch {
    return undefined;
  }
}

function versionsBelow(path: string): unknown {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && versionOf(path);
  return [path, stats.mode, readdirSync(path).map((name) => versionsBelow(join(path, name)))];
}
