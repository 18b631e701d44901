import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const LICENSE_FILE = /^(licen[cs]e|copying)([-.].*)?$/i;
const NOTICE_FILE = /^notice([-.].*)?$/i;
const INTRODUCTION = "sortie's CLI, library and dashboard are bundled with these libraries, under these licences.";

/** The licence notices of every npm package that esbuild read. Throws if a package has no licence text. */
export function licenseNotices(metafiles) {
  const inputs = metafiles.flatMap((metafile) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.map(packageFolder).filter(Boolean));
  const notices = [...folders].map(noticeOf).sort();
  return `${[INTRODUCTION, ...notices].join(`\n\n${'-'.repeat(80)}\n`)}\n`;
}

/** Packages can be nested, so the last `node_modules` in the path counts. */
function packageFolder(path) {
  return /^(.*\/)?node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
}

function noticeOf(folder) {
  const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const licenses = textsIn(folder, LICENSE_FILE);
  if (licenses.length === 0) {
    throw new Error(`${name} is bundled, but ${folder} holds no licence text to ship with it. Use another library.`);
  }
  return [`${name} ${version}`, ...licenses, ...textsIn(folder, NOTICE_FILE)].join('\n\n');
}

function textsIn(folder, pattern) {
  const files = readdirSync(folder, { withFileTypes: true }).filter((file) => file.isFile() && pattern.test(file.name));
  return files.map((file) => readFileSync(join(folder, file.name), 'utf8').trim()).filter(Boolean);
}
