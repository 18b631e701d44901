import { relative } from 'node:path';
import { chooseFiles } from './choose.js';
import { readContent } from './examine.js';
import { Pace } from './pace.js';
import { idOf } from './read.js';

/** A hash of the names, modes and contents of files and folders that is the same wherever `relativeTo` lies. */
export async function hashInputs(paths: string[], relativeTo: string): Promise<string> {
  const pace = new Pace();
  const records: string[] = [];
  for (const path of new Set(paths)) {
    const { files, sourceOf } = await chooseFiles({ files: { input: path }, maxBytes: Number.POSITIVE_INFINITY }, pace);
    const name = relative(relativeTo, path);
    for (const file of files.values()) {
      const read = await readContent(file, sourceOf(file.path), pace);
      if (read) records.push(`${name}\0${file.path}\0${file.mode}\0${read.content}\0`);
    }
  }
  return idOf(records.sort().join(''));
}
