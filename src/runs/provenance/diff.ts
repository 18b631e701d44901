// What differs between two runs, or between a run and the working tree.
import { isDeepStrictEqual } from 'node:util';
import { currentFolder } from '../../core/this-machine.js';
import { JOB_KEY_LIST } from '../../spec/keys/index.js';
import { withoutJobName, withoutKeys } from '../../spec/resolve/merge.js';
import type { Job } from '../../spec/types.js';
import type { DiffOptions, RunDiff } from '../types.js';
import { type CodeReader, withCodeReader } from './code-reader.js';
import { jobText } from './job-text.js';
import { diffFiles, diffTexts } from './patch.js';
import { projectOf, settingsOf, wholeJob } from './settings.js';
import {
  describeTaskNumbers,
  describeVersion,
  frozenVersionsOf,
  type Part,
  type Provenance,
  type RunRef,
  readProvenance,
  SWEEP_KEYS,
  type Version,
} from './versions.js';
import { readLocalFiles, workingTreeOf } from './working-tree.js';

/** The name under which settings appear among the files. */
const SETTINGS = '(settings)';

/** Two sets of files to compare, and the parts of the runs that have them. */
interface Comparison {
  titles: string[];
  compare(): Promise<Pick<RunDiff, 'text' | 'files'>>;
}

/** Without `other`, the second side is the working tree, which has no settings but those in its files. */
export async function diffRuns(run: RunRef, other: RunRef | undefined, options: DiffOptions): Promise<RunDiff> {
  const before = await readProvenance(run, options.signal);
  const after = other && (await readProvenance(other, options.signal));
  const settings = after ? await diffSettings(before, after) : { text: '', keys: [] };
  const code = await withCodeReader(options, async (reader) => {
    const comparisons = after ? compareRuns(reader, before, after) : compareWithWorkingTree(reader, before, options);
    const results = [];
    for (const { titles, compare } of comparisons) results.push({ titles, ...(await compare()) });
    return results;
  });

  const isMixed = new Set(code.map(({ text }) => text)).size > 1;
  if (isMixed) run.services.note('Not all jobs or tasks ran the same code, so each version has a section of its own.');
  const sections = code.map(({ titles, text }) => {
    const heading = titles.map((title) => `# ${title}${text ? '' : ': the same code'}\n`);
    return heading.join('') + text;
  });
  const files = new Map(code.flatMap(({ files }) => files).map((file) => [file.path, file]));
  return {
    text: settings.text + (isMixed ? sections.join('') : (code[0]?.text ?? '')),
    files: [...files.values()],
    settings: settings.keys,
  };
}

/** Collects comparisons. Those with the same key are made once. */
function comparisonList() {
  const byKey = new Map<string, Comparison>();
  const add = (key: unknown, title: string, compare: Comparison['compare']) => {
    const { titles = [] } = byKey.get(JSON.stringify(key)) ?? {};
    byKey.set(JSON.stringify(key), { titles: [...titles, title], compare });
  };
  return { add, all: () => [...byKey.values()] };
}

function compareWithWorkingTree(reader: CodeReader, run: Provenance, options: DiffOptions): Comparison[] {
  const { cwd = currentFolder(), signal } = options;
  const { add, all } = comparisonList();
  const notes = new Set<string>();
  for (const version of frozenVersionsOf(run)) {
    const tree = workingTreeOf(version.frozen.job, cwd, (text) => notes.add(text));
    add([version.code.id, tree], `${describeVersion(version)}, against the working tree`, async () =>
      diffFiles(await reader.read(version), await readLocalFiles(tree, signal)),
    );
  }
  for (const text of notes) run.services.note(text);
  return all();
}

/** Each version meets those of the other run that have one of its jobs or tasks, or else the other's newest. */
function compareRuns(reader: CodeReader, before: Provenance, after: Provenance): Comparison[] {
  const [olds, news] = [frozenVersionsOf(before), frozenVersionsOf(after)];
  const { add, all } = comparisonList();
  const isAlone = (version: Version, others: Version[]) => !others.some((each) => overlaps(version, each));
  for (const old of olds) {
    for (const now of news) {
      const standsIn = (now === news.at(-1) && isAlone(old, news)) || (old === olds.at(-1) && isAlone(now, olds));
      if (!overlaps(old, now) && !standsIn) continue;
      add([old.code.id, now.code.id], `${describeVersion(old)}, against ${describeVersion(now)}`, async () =>
        old.code.id === now.code.id
          ? { text: '', files: [] }
          : diffFiles(await reader.read(old), await reader.read(now)),
      );
    }
  }
  return all();
}

function overlaps(a: Version, b: Version): boolean {
  const tasks = new Set(a.tasks);
  return a.job === b.job && (!a.tasks || !b.tasks || b.tasks.some((task) => tasks.has(task)));
}

async function diffSettings(before: Provenance, after: Provenance): Promise<{ text: string; keys: string[] }> {
  const [old, now] = [await comparableSettings(before), await comparableSettings(after)];
  return { text: diffTexts(SETTINGS, jobText(old), jobText(now)), keys: differingKeys(old, now) };
}

function differingKeys(a: object, b: object): string[] {
  const valueAt = (job: object, key: string) => (job as Record<string, unknown>)[key];
  return Object.keys({ ...a, ...b }).filter((key) => !isDeepStrictEqual(valueAt(a, key), valueAt(b, key)));
}

/** Without the labels, which change no result. */
async function comparableSettings(run: Provenance): Promise<Job> {
  const ofPart = async (part: Part) => {
    const comparable = async (version: Version) => portable(await settingsOf(run, part, version), version);
    const newest = await comparable(part.newest);
    const exceptions = [];
    for (const version of part.versions.slice(0, -1)) {
      const own: Record<string, unknown> = { ...(await comparable(version)) };
      const keys = differingKeys(own, newest).filter((key) => !SWEEP_KEYS.includes(key));
      const changes = Object.fromEntries(keys.map((key) => [key, own[key] ?? null]));
      if (keys.length > 0) exceptions.push([describeTaskNumbers(version.tasks ?? []), changes]);
    }
    return { ...newest, ...Object.fromEntries(exceptions) };
  };
  return withoutKeys(await wholeJob(run, ofPart), ['name', 'experiment']);
}

/** In one order, and the same wherever the project lay. It also has what the description alone does not show. */
function portable(job: Job, { frozen }: Version): Job {
  const { root, start } = projectOf(job);
  const sorted = {
    ...job,
    script: job.script && withoutJobName(job.script),
    env: job.env && Object.fromEntries(Object.entries(job.env).sort()),
  };
  const { remote } = { remote: undefined, ...(typeof job.workdir === 'object' && job.workdir) };
  const workdir = remote || start ? { remote, start } : undefined;
  const entries = JOB_KEY_LIST.map(([key]) => [key, key === 'workdir' ? workdir : sorted[key]]);
  const unseen = { 'image content': frozen.surroundings?.identity || undefined, 'Python calls': frozen.attached };
  return JSON.parse(JSON.stringify({ ...Object.fromEntries(entries), ...unseen }), (_, value) =>
    typeof value === 'string' && root && `${value}/`.startsWith(`${root}/`) ? `.${value.slice(root.length)}` : value,
  );
}
