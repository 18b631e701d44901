// `export`: one archive with a run's code, job file, logs and results, in which `sortie run` repeats it.
import { createWriteStream, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { attempt } from '../../core/batch.js';
import { SortieError } from '../../core/errors.js';
import { currentFolder } from '../../core/this-machine.js';
import { hasCredentialName } from '../../snapshot/credentials.js';
import { LINK } from '../../snapshot/packed-file.js';
import { contentOf } from '../../snapshot/unpack.js';
import { readSecrets } from '../../spec/job.js';
import { localPath } from '../../spec/local-paths.js';
import { readDotenv } from '../../spec/text/dotenv.js';
import type { ResultRow, RunStatus } from '../../state/types.js';
import { explainLocalError } from '../../transfer/local.js';
import type { Exported, ExportOptions } from '../types.js';
import { Archive } from './archive.js';
import { type CodeReader, withCodeReader } from './code-reader.js';
import { type ExportedCode, exportedJob } from './export-job.js';
import { readmeOf } from './export-readme.js';
import { ignoredFilesOf } from './ignored-files.js';
import { jobText } from './job-text.js';
import { KnownSecrets } from './secrets.js';
import { settingsOf, wholeJob } from './settings.js';
import {
  describeVersion,
  folderOfVersion,
  notFrozenError,
  type Part,
  type Provenance,
  type RunRef,
  readProvenance,
  type Version,
} from './versions.js';

/** What the run has made. */
export interface Outputs {
  status(): Promise<RunStatus>;
  results(): Promise<ResultRow[]>;
  /** Of the run, or of one of its jobs. */
  logs(id: string): AsyncIterable<Buffer>;
  pull(to: string): Promise<unknown>;
}

interface Export {
  run: Provenance;
  reader: CodeReader;
  archive: Archive;
  secrets: KnownSecrets;
  leaveOut(text: string): void;
  /** For what is downloaded. */
  scratch: string;
}

export async function exportRun(ref: RunRef, outputs: Outputs, options: ExportOptions): Promise<Exported> {
  const file = targetOf(ref.id, options);
  const run = await readProvenance(ref, options.signal);
  for (const part of run.parts) if (!part.isFrozen) throw notFrozenError(part, part.view.evidence.id);
  if (!run.view.done) ref.services.note(`${ref.id} has not ended, so the export has its logs and results so far.`);
  const leftOut = new Set<string>();
  const leaveOut = (text: string) => leftOut.add(text);
  const secrets = knownSecretsOf(run, options);
  const archive = new Archive(ref.id, secrets, leaveOut, options.signal);

  const write = async (reader: CodeReader) => {
    // Beside the archive, since results can be more than a temporary folder holds.
    const scratch = mkdtempSync(join(dirname(file), '.sortie-export-'));
    try {
      const work = { run, reader, archive, secrets, leaveOut, scratch };
      const versions = await addProjects(work);
      await addOutputs(work, outputs);
      archive.addText('README.md', readmeOf(await outputs.status(), versions, [...leftOut]));
      await archive.write(join(scratch, 'archive'));
      renameSync(join(scratch, 'archive'), file);
      for (const text of versions) ref.services.note(text);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  };
  await withCodeReader(options, write).catch(explainLocalError);
  const shown = [...leftOut].map((text) => secrets.redact(Buffer.from(text)).toString());
  return { file, bytes: statSync(file).size, leftOut: shown };
}

function targetOf(id: string, { to = `${id}.tar.gz`, force }: ExportOptions): string {
  const file = resolve(to);
  const refuse = (message: string, hint: string) => new SortieError('usage', message, { hint });
  if (!/\.(tar\.gz|tgz)$/.test(to))
    throw refuse(`${to} is no name for a tar.gz archive.`, `Write it like ${id}.tar.gz.`);
  if (!existsSync(dirname(file))) throw refuse(`The folder ${dirname(file)} does not exist.`, 'Make it first.');
  if (!existsSync(file) || (force && statSync(file).isFile())) return file;
  throw new SortieError('conflict', `${file} exists.`, { hint: 'Name another with --to, or replace it with --force.' });
}

/** The values that the run's secrets have today, and those of its variables that look like secrets. */
function knownSecretsOf({ parts, services }: Provenance, { dotenv = [] }: ExportOptions): KnownSecrets {
  const secrets = new KnownSecrets();
  const files = dotenv.map((path) => readDotenv(localPath(currentFolder(), path), path));
  const secretValues = Object.assign({}, ...files);
  const jobs = parts.flatMap(({ versions }) => versions.map(({ frozen }) => frozen.job));
  for (const { env, image } of jobs.flatMap((job) => [job, ...Object.values(job.groups ?? {})])) {
    secrets.addFrom(env);
    if (typeof image === 'object') secrets.addFrom(image.args);
  }
  const names = new Set(jobs.flatMap((job) => job.secrets ?? []));
  for (const name of names) {
    const found = attempt(() => readSecrets([name], { secretValues }));
    if (found instanceof Error) {
      services.note(
        `${name} is not set here, so the logs and results were not searched for its value. If the job may have ` +
          'printed it, export it or pass --dotenv, and export the run again.',
      );
    } else {
      for (const value of [found[name], secretValues[name]]) secrets.add(value ?? '');
    }
  }
  return secrets;
}

/** The newest version is the export's own. Each earlier one is a project of its own. Resolves to a sentence on each. */
async function addProjects(work: Export): Promise<string[]> {
  const { run, archive } = work;
  const { parts } = run;
  const hasOneCode = new Set(parts.map(({ newest }) => newest.code.id)).size === 1;
  const addOnce = new Map<string, Promise<ExportedCode>>();
  const jobOf = async (part: Part, version: Version, project: string, folder: string, tasks?: number[]) => {
    const place = posix.join(project, folder);
    const whole = project ? aloneIn(run, part) : run;
    const job = await settingsOf(whole, part, version, tasks);
    const siblings = Object.keys(whole.header.jobs ?? {});
    if (!addOnce.has(place)) addOnce.set(place, addCode(work, version, place, folder));
    if (version.frozen.attached)
      work.leaveOut('The Python function and its arguments, so this job file cannot repeat it.');
    return exportedJob(job, { ...work, siblings, code: await (addOnce.get(place) as Promise<ExportedCode>) });
  };
  const newest = await wholeJob(run, (part) => jobOf(part, part.newest, '', hasOneCode ? 'code' : `code/${part.job}`));
  archive.addText('sortie.yaml', jobText(newest));

  const sentences: string[] = [];
  for (const part of parts.filter(({ versions }) => versions.length > 1)) {
    sentences.push(`sortie.yaml runs all tasks with the code and settings of ${describeVersion(part.newest)}.`);
    for (const version of part.versions.slice(0, -1)) {
      const project = `earlier/${folderOfVersion(part, version)}`;
      archive.addText(`${project}/sortie.yaml`, jobText(await jobOf(part, version, project, 'code', version.tasks)));
      sentences.push(`${project}/ has the other code or settings of ${describeVersion(version)}.`);
    }
  }
  return sentences;
}

/** The job as if it were no part of a pipeline. */
const aloneIn = (run: Provenance, part: Part): Provenance => ({
  ...run,
  header: part.view.evidence.header ?? run.header,
});

async function addCode({ reader, archive, secrets, scratch }: Export, version: Version, place: string, folder: string) {
  const code = await reader.read(version);
  for (const file of code.files.values()) {
    if (hasCredentialName(file.path)) secrets.addFromText(contentOf(code, file).toString());
  }
  const taken = new Set<string>();
  for (const file of code.files.values()) {
    const content = file.mode === LINK ? file.content : code.locate(file);
    if (await archive.add(`${place}/${file.path}`, file, content)) taken.add(file.path);
  }
  const { folders = [] } = version.code;
  for (const path of folders) archive.addEmptyFolder(`${place}/${path}`);
  return {
    folder,
    paths: [...taken, ...folders],
    ignored: ignoredFilesOf(code, scratch).filter((path) => taken.has(path)),
  };
}

async function addOutputs({ run, archive, secrets, scratch }: Export, outputs: Outputs): Promise<void> {
  const [logs, results] = ['logs', 'results'].map((name) => join(scratch, name)) as [string, string];
  for (const folder of [logs, results]) mkdirSync(folder);
  for (const { view, job = 'output' } of run.parts) {
    await pipeline(secrets.redactStream(outputs.logs(view.evidence.id)), createWriteStream(join(logs, `${job}.log`)));
  }
  await archive.addFolder('logs', logs);
  archive.addText('results.json', `${JSON.stringify(await outputs.results(), null, 2)}\n`);
  await outputs.pull(results);
  await archive.addFolder('results', results);
}
