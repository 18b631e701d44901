// What deleting runs, or some of their files, would free.
import { operations } from '../../protocol/operations.js';
import { runFolder } from '../../protocol/store.js';
import { withParts } from '../../state/run-state.js';
import type { Freed } from '../../state/types.js';
import type { RunView } from '../../state/view.js';
import { type MeasureServices, type Method, measure } from './measure.js';

/** The files in packs/ that go as soon as no run links to them. */
const FINISHED_PACK = /^packs\/.*\.(tgz|sh)$/;

type Options = Omit<Method, 'countAt'>;

const idsIn = (view: RunView): string[] => withParts(view).map(({ evidence }) => evidence.id);

/** For each run. What several of them share counts for the last, as does what no run uses any more. */
export async function freedByRuns(
  services: MeasureServices,
  views: readonly RunView[],
  options: Options,
): Promise<Freed[]> {
  const runs = views.flatMap(idsIn);
  const lines = await services.agent.call(operations.unsharedBuilds, { runs }, { signal: options.signal });
  const builds = lines.map((line) => ({
    user: line.slice(0, line.indexOf(' ')) || runs.at(-1),
    folder: line.slice(line.indexOf(' ') + 1),
  }));
  const foldersByRun = views.map((view) =>
    idsIn(view).flatMap((id) => [
      runFolder(id),
      ...builds.filter(({ user }) => user === id).map(({ folder }) => folder),
    ]),
  );
  const method = { ...options, countAt: 'last link' } as const;
  const measurement = await measure(services, operations.diskUsage, { folders: foldersByRun.flat() }, method);
  const packs = [...measurement.folders.keys()].filter((path) => FINISHED_PACK.test(path));
  return foldersByRun.map((folders, at) =>
    measurement.sizeOf(at === views.length - 1 ? [...folders, ...packs] : folders),
  );
}

/** For each run: its files that match the regular expression. */
export async function freedByFiles(
  services: MeasureServices,
  views: readonly RunView[],
  regex: string,
  options: Options,
): Promise<Freed[]> {
  const method = { ...options, countAt: 'last link' } as const;
  const measurement = await measure(services, operations.madeFiles, { regex, runs: views.flatMap(idsIn) }, method);
  return views.map((view) => {
    const folders = idsIn(view).map(runFolder);
    const sizes = folders.flatMap((folder) => measurement.folders.get(folder) ?? []);
    return {
      ...measurement.sizeOf(folders),
      // A name goes even if another hard link keeps its bytes.
      files: sizes.reduce((sum, { names }) => sum + names, 0),
      examples: sizes.flatMap(({ examples }) => examples),
    };
  });
}
