import { relative } from 'node:path';
import { chooseFiles } from './choose.js';
import { readContent } from './examine.js';
import { shortId } from './read.js';
import { TimeSlicer } from './time-slicer.js';

/** A hash of the names, modes and contents of files and folders. It does not depend on where `relativeTo` is. */
export async function hashInputs(paths: string[], relativeTo: string): Promise<string> {
  const slicer = new TimeSlicer();
  const records: string[] = [];
  for (const path of new Set(paths)) {
    const { files, sourceOf } = await chooseFiles(
      { files: { input: path }, maxBytes: Number.POSITIVE_INFINITY },
      slicer,
    );
    const name = relative(relativeTo, path);
    for (const file of files.values()) {
      const read = await readContent(file, sourceOf(file.path), slicer);
      if (read) records.push(`${name}\0${file.path}\0${file.mode}\0${read.content}\0`);
    }
  }
  return shortId(records.sort().join(''));
}
