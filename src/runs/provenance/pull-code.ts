// `pull --code`: a run's frozen code, as files on this machine.
import { chmodSync, copyFileSync, readlinkSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { SortieError } from '../../core/errors.js';
import { LINK, type PackedFile } from '../../snapshot/packed-file.js';
import { finishHash, readChunks, startHash } from '../../snapshot/read.js';
import { TimeSlicer } from '../../snapshot/time-slicer.js';
import { type FileSet, isSameFile } from '../../snapshot/unpack.js';
import { onDisk, someNames, toBytes, toText } from '../../transfer/byte-paths.js';
import { Folders } from '../../transfer/folders.js';
import { explainLocalError, lstatIfAny, partialName } from '../../transfer/local.js';
import { MissingPaths } from '../../transfer/missing-paths.js';
import { exclusionOf, forms, globPattern, type PulledPath } from '../../transfer/patterns.js';
import { makePulledFolder, refuseOtherThanFolder } from '../../transfer/pulled-folder.js';
import type { FileChoice } from '../../transfer/run-files.js';
import type { PullOptions, Transfer } from '../../transfer/types.js';
import { type CodeReader, withCodeReader } from './code-reader.js';
import { describeVersion, folderOfVersion, type RunRef, readProvenance, type Version } from './versions.js';

/** Its `path` is in bytes, as in all transfers. */
interface CodeFile extends PulledPath {
  file: PackedFile;
  code: FileSet;
}

interface Copy {
  version: Version;
  code: FileSet;
  /** Within the pulled folder: empty, or with a slash at its end. */
  folder: string;
}

const listed = (files: readonly CodeFile[]) => files.map(({ path, file }) => ({ path: toText(path), size: file.size }));

export const listCode = (ref: RunRef, options: FileChoice): Promise<Transfer['files']> =>
  withCodeReader(options, async (reader) => listed((await chooseCode(reader, ref, options)).files));

/** If a local file differs, nothing is written: a mix of two versions would pass for the run's code. */
export async function pullCode(ref: RunRef, options: PullOptions & FileChoice): Promise<Transfer> {
  if (options.watch) {
    throw new SortieError('usage', 'Frozen code does not change, so --code does not go with --watch.', {
      hint: 'Leave one of them out.',
    });
  }
  const pull = async (reader: CodeReader) => {
    const { files, emptyFolders } = await chooseCode(reader, ref, options);
    const directory = resolve(options.to ?? join(ref.id, 'code'));
    if (files.length === 0) return { directory, files: [], unchanged: 0 };
    refuseOtherThanFolder(directory);
    // The folder above has the .gitignore that keeps this copy out of the next upload.
    if (options.to === undefined) makePulledFolder(resolve(ref.id));
    const folders = new Folders(toBytes(directory));
    const missing = findMissing(files, folders, options.force);
    for (const { path } of emptyFolders) if (!folders.obstacleTo(path)) folders.make(path);
    const slicer = new TimeSlicer(options.signal);
    // Links come last, so that no write can pass through one.
    for (const each of missing.toSorted((a, b) => Number(a.file.mode === LINK) - Number(b.file.mode === LINK))) {
      writeFile(each, folders);
      if (slicer.isDue()) await slicer.pause();
    }
    return { directory, files: listed(missing), unchanged: files.length - missing.length };
  };
  return withCodeReader(options, pull).catch(explainLocalError);
}

async function chooseCode(reader: CodeReader, ref: RunRef, { paths = [], exclude, onMissing, signal }: FileChoice) {
  const isExcluded = exclusionOf(exclude);
  const copies = await copiesOf(reader, ref, signal);
  const all = copies.flatMap(filesOf);
  const missing = new Map<string, SortieError>();
  const named = paths.flatMap((given) => {
    const path = toBytes(posix.normalize(given).replace(/\/+$/, ''));
    const pattern = globPattern(path);
    const isMeant = (form: string) => path === '.' || form.startsWith(`${path}/`) || pattern.test(form);
    const files = all.filter((file) => forms(file).some(isMeant));
    if (files.length === 0) missing.set(given, notInCodeError(ref.id, given));
    return files;
  });
  if (missing.size > 0 && !onMissing) throw new MissingPaths(missing);
  if (missing.size > 0) onMissing?.(new MissingPaths(missing));
  const emptyFolders = copies.flatMap(({ version, folder }) =>
    (version.code.folders ?? []).map((path) => placeOf(folder, path)),
  );
  return {
    files: (paths.length > 0 ? [...new Set(named)] : all).filter((file) => !isExcluded(file)),
    emptyFolders: paths.length > 0 ? [] : emptyFolders.filter((folder) => !isExcluded(folder)),
  };
}

const notInCodeError = (id: string, path: string) =>
  new SortieError('not_found', `The code of ${id} has no file or folder ${path}.`, {
    hint: `\`sortie pull ${id} --code --list\` shows what it has.`,
  });

/** If not all jobs and tasks had the same code, each version is in a folder of its own. */
async function copiesOf(reader: CodeReader, ref: RunRef, signal: AbortSignal | undefined): Promise<Copy[]> {
  const { parts, services } = await readProvenance(ref, signal);
  const copies: Copy[] = [];
  for (const part of parts.filter(({ isFrozen }) => isFrozen)) {
    for (const version of part.versions) {
      copies.push({ version, folder: `${folderOfVersion(part, version)}/`, code: await reader.read(version) });
    }
  }
  const first = copies[0] as Copy;
  if (copies.every(({ code }) => haveSameFiles(code, first.code))) return [{ ...first, folder: '' }];
  const lines = copies.map(({ folder, version }) => `\n  ${folder}  ${describeVersion(version)}`);
  services.note(`Not all of ${ref.id} ran the same code, so each version has a folder:${lines.join('')}`);
  return copies;
}

const haveSameFiles = (a: FileSet, b: FileSet): boolean =>
  a.files.size === b.files.size && [...a.files].every(([path, file]) => isSameFile(file, b.files.get(path)));

const placeOf = (folder: string, path: string): PulledPath => ({
  path: folder + toBytes(path),
  starts: [0, folder.length],
});

const filesOf = ({ code, folder }: Copy): CodeFile[] =>
  [...code.files.values()]
    .map((file) => ({ file, code, ...placeOf(folder, file.path) }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));

/** Those to write. Fails if something is in the way. */
function findMissing(files: readonly CodeFile[], folders: Folders, force: boolean | undefined): CodeFile[] {
  const [obstacles, differing] = [new Set<string>(), [] as string[]];
  const missing = files.filter(({ path, file }) => {
    const obstacle = folders.obstacleTo(posix.dirname(path));
    const here = obstacle ? undefined : lstatIfAny(`${folders.root}/${path}`);
    if (obstacle || (here && !here.isFile() && !here.isSymbolicLink())) obstacles.add(obstacle ?? path);
    else if (here && isAlike(`${folders.root}/${path}`, file)) return false;
    else if (here && !force) differing.push(path);
    return true;
  });
  if (obstacles.size + differing.length === 0) return missing;
  const [problem, remedy] =
    obstacles.size > 0
      ? [`a link, file or folder is in the way: ${someNames([...obstacles])}`, 'Move it']
      : [`local files differ from the run's: ${someNames(differing)}`, 'Overwrite them with --force'];
  throw new SortieError('conflict', `Nothing was written, since in ${toText(folders.root)} ${problem}.`, {
    hint: `${remedy}, or pull elsewhere with --to.`,
  });
}

function isAlike(path: string, { mode, size, content }: PackedFile): boolean {
  const here = lstatIfAny(path);
  if (mode === LINK) return here?.isSymbolicLink() === true && readlinkSync(onDisk(path)) === content;
  if (!here?.isFile() || Number(here.size) !== size || (Number(here.mode) & 0o100) !== (mode & 0o100)) return false;
  const hash = startHash();
  for (const chunk of readChunks(toText(path), size)) hash.update(chunk);
  return finishHash(hash) === content;
}

function writeFile({ path, file, code }: CodeFile, folders: Folders): void {
  const folder = folders.make(posix.dirname(path));
  const partial = onDisk(`${folder}/${partialName(path, file.content)}`);
  rmSync(partial, { force: true });
  if (file.mode === LINK) {
    symlinkSync(file.content, partial);
  } else {
    const content = code.locate(file);
    if (typeof content === 'string') copyFileSync(content, partial);
    else writeFileSync(partial, content);
    chmodSync(partial, file.mode);
  }
  renameSync(partial, onDisk(`${folder}/${posix.basename(path)}`));
}
