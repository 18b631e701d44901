// The keys for the files that a job finds in its folder.

import { posix } from 'node:path';
import { checkExists } from '../local-paths.js';
import { map, object } from '../validation/collections.js';
import { mapValues } from '../validation/plain-data.js';
import { line, literal, trueOrFalse } from '../validation/scalars.js';
import { either, refine, withType } from '../validation/shape.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';
import { jobKey } from './declaration.js';
import { pairs } from './flag-values.js';

export type WorkdirSpec =
  /** `start` is the folder that the job starts in, relative to `root`. It is empty for the root itself. */
  | { kind: 'ship'; root: string; start: string }
  | { kind: 'none' }
  /** With `root`, that local folder is synced to `path` first. */
  | { kind: 'remote'; path: string; root?: string; start?: string };

type WorkdirMap =
  { remote: string; sync?: boolean; local?: string; start?: string } | { local: string; start?: string };

const workdirShape = either({
  scalar: withType(
    'string | false',
    refine(line, (value) => (/^false$/i.test(value) ? (false as const) : value)),
  ),
  map: withType(
    '{ remote: string; sync?: boolean; local?: string; start?: string } | { local: string; start?: string }',
    refine(object({ remote: line, sync: trueOrFalse, local: line, start: literal }), readWorkdirMap),
  ),
});

const pathInOtherRun = refine(literal, (path, where) => (/^\.?\/?$/.test(path) ? '.' : pathInRunFolder(path, where)));
const linkTarget = either({ scalar: line, map: object({ run: line, path: pathInOtherRun }, { required: ['run'] }) });

export const FILE_KEYS = {
  workdir: jobKey({
    help:
      'The folder to ship. false ships nothing, and {remote: PATH} runs in a folder on the cluster. ' +
      'With {remote: PATH, sync: true}, that folder is first brought up to date with the project. ' +
      'With {local: PATH, start: SUBFOLDER}, the job starts in that subfolder, wherever it is submitted from.',
    shape: workdirShape,
    flags: [
      {
        usage: '--workdir <path>',
        help: 'the folder to ship, "false" for none, or remote:PATH to run there',
        parse: (text) => (text.startsWith('remote:') ? { remote: text.slice('remote:'.length) } : text),
      },
    ],
    mapLocalPaths(workdir, absolute) {
      if (typeof workdir === 'string') return absolute(workdir);
      return typeof workdir === 'object' && workdir.local ? { ...workdir, local: absolute(workdir.local) } : workdir;
    },
    resolve(workdir, { where, frozen }): WorkdirSpec {
      if (!workdir) return { kind: 'none' };
      if (typeof workdir === 'object' && 'remote' in workdir) {
        const { remote: path, local: root, start } = workdir;
        if (root && !frozen) checkExists(root, where, 'folder');
        return { kind: 'remote', path, ...(root && { root, start }) };
      }
      const { local, start = '' } = typeof workdir === 'string' ? { local: workdir, start: '' } : workdir;
      if (!frozen) checkExists(local, where, 'folder');
      return { kind: 'ship', root: local, start };
    },
  }),

  files: jobKey({
    help: "More files or folders to ship. Each entry maps a path in the run's folder to a local path.",
    shape: map(line, pathInRunFolder),
    default: {},
    flags: [
      {
        usage: '--file <path=local>',
        help: 'ship one more file or folder',
        aliases: ['--files <path=local>'],
        parseAll: (texts, flag) => pairs(texts, flag, 'PATH=SOURCE'),
      },
    ],
    merge: 'entries',
    mapLocalPaths: (files, absolute) => mapValues(files, absolute),
    resolve(files, { where, frozen }) {
      if (!frozen) for (const [path, local] of Object.entries(files)) checkExists(local, where.at(path));
      return files;
    },
  }),

  links: jobKey({
    help: "Symbolic links. Each entry maps a path in the run's folder to a path on the cluster or in another run.",
    shape: map(linkTarget, pathInRunFolder),
    default: {},
    flags: [
      {
        usage: '--link <path=target>',
        help: 'link to a path on the cluster, or to run:REF/PATH',
        aliases: ['--links <path=target>'],
        parseAll: (texts, flag) => mapValues(pairs(texts, flag, 'PATH=TARGET'), linkFromFlag),
      },
    ],
    merge: 'entries',
    resolve: (links) => mapValues(links, (link) => (typeof link === 'string' ? link : { path: '.', ...link })),
  }),
};

function readWorkdirMap(
  { remote, sync, local, start = '' }: { remote?: string; sync?: boolean; local?: string; start?: string },
  where: SourceLocation,
): WorkdirMap {
  const subfolder = /^\.?$/.test(start) ? '' : pathInRunFolder(start, where.at('start'));
  if (remote && sync) return { remote, sync, ...(local && { local }), ...(subfolder && { start: subfolder }) };
  if (remote && !local && !start) return { remote };
  if (sync) throw where.error('sync needs a folder on the cluster.', 'Write it like {remote: project, sync: true}.');
  if (remote || !local) throw where.error('Give either remote or local.', 'Write it like {remote: $SCRATCH/project}.');
  return { local, start: subfolder };
}

function linkFromFlag(target: string): unknown {
  const [, run, path] = /^run:([^/]+)(?:\/(.*))?$/.exec(target) ?? [];
  return run ? { run, path } : target;
}

/** A relative path that stays inside the run's folder, normalized. */
function pathInRunFolder(path: string, where: SourceLocation): string {
  const normal = posix.normalize(path).replace(/\/$/, '');
  if (/^(\/|~(\/|$)|\.\.(\/|$)|\.?$)/.test(normal) || /\p{Cc}/u.test(path)) {
    throw where.keyError(`${quoted(path)} is not a path inside the run's folder.`, 'Write it like data or data/train.');
  }
  return normal;
}
