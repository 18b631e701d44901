// Finds the Slurm and sshd logs that go with a failure. A test cluster deletes its folder when it stops, and a test
// file that fails to load runs no hooks. So each file keeps hard links to its clusters' logs, which the reporter reads.
import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';

const LOG_NAME = /^(slurmctld|slurmd-.*|sshd)\.log$/;
const LINES_SHOWN = 20;

const foldersOfTest = new AsyncLocalStorage<string[]>();
let currentFile: string | undefined;

/** Names the test file that this process runs. */
export function setTestFile(path: string) {
  currentFile = path;
}

/** Shows the logs in a cluster's `log` folder with every failure of this test file, even after the cluster stops. */
export function keepClusterLogs(directory: string) {
  // The benchmark and the global setup start clusters outside any test file.
  if (!currentFile) return;
  const links = join(linksFolder(currentFile), basename(directory));
  mkdirSync(links, { recursive: true });
  for (const name of logNames(join(directory, 'log'))) linkSync(join(directory, 'log', name), join(links, name));
}

/** Shows the logs in a folder if the current test fails. The folder need not exist yet. */
export function showLogsOnFailure(folder: string) {
  foldersOfTest.getStore()?.push(folder);
}

/** Runs a test. If it fails, the end of its logs goes into `task.meta.logs` before any cleanup adds to them. */
export async function withLogsOnFailure(task, runTest: () => Promise<void>) {
  const stoppedBefore = clustersOf(task.file.filepath).filter(hasStopped);
  const folders: string[] = [];
  await foldersOfTest.run(folders, runTest);
  if (task.result?.state !== 'fail') return;
  task.meta.logs = [...clusterLogs(task.file.filepath, stoppedBefore), ...folders.flatMap(endsOfLogs)];
}

/** The end of each log of a test file's clusters. */
export function clusterLogs(testFile: string, leftOut: string[] = []) {
  return clustersOf(testFile)
    .filter((links) => !leftOut.includes(links))
    .flatMap(endsOfLogs);
}

function clustersOf(testFile: string) {
  const parent = linksFolder(testFile);
  return existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name)) : [];
}

/** A cluster deletes its own links to the logs as it stops. */
function hasStopped(links: string) {
  return logNames(links).every((name) => statSync(join(links, name)).nlink === 1);
}

function endsOfLogs(folder: string) {
  return logNames(folder).map((name) => {
    const lines = readFileSync(join(folder, name), 'utf8').trimEnd().split(/\r?\n/);
    return { name: `${basename(folder)}/${name}`, text: lines.slice(-LINES_SHOWN).join('\n') };
  });
}

function logNames(folder: string) {
  return existsSync(folder) ? readdirSync(folder).filter((name) => LOG_NAME.test(name)) : [];
}

function linksFolder(testFile: string) {
  return join(process.env.SORTIE_TEST_LOGS, createHash('sha256').update(testFile).digest('hex').slice(0, 16));
}
