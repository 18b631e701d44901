// The job file of an export. Its paths lead into the exported code, and it holds no secret.
import { basename, dirname, posix } from 'node:path';
import { isUnderAny } from '../../snapshot/folder-scanner.js';
import { imageFile } from '../../spec/keys/image.js';
import { withoutKeys } from '../../spec/resolve/merge.js';
import type { Dockerfile, Group, Job, Scalar } from '../../spec/types.js';
import { mapValues } from '../../spec/validation/plain-data.js';
import { looksSecret } from './secrets.js';
import { projectOf, shippedPathOf } from './settings.js';

export interface ExportedCode {
  /** From the job file. */
  folder: string;
  paths: readonly string[];
  /** Those that the code's own ignore files would keep from being shipped. */
  ignored: readonly string[];
}

interface Context {
  code: ExportedCode;
  /** The names of the pipeline's jobs. */
  siblings: readonly string[];
  /** Takes a sentence on something that the export does not hold. */
  leaveOut(text: string): void;
}

/** These would charge, or write to, the one who made the export. */
const PERSONAL_KEYS = ['account', 'notify'];
const PERSONAL_OPTIONS = ['account', 'mail-user', 'mail-type'];

export function exportedJob(stored: Job, context: Context): Job {
  const { code, leaveOut } = context;
  const { workdir, setup } = stored;
  /** Undefined unless the exported code has that file or folder. */
  const exportedPath = (local: string) => {
    const path = shippedPathOf(stored, local);
    const isThere = path === '' || code.paths.some((each) => path !== undefined && isUnderAny(each, [path]));
    return isThere ? `./${posix.join(code.folder, path as string)}` : undefined;
  };
  const job = withoutKeys(stored, ['workdir', 'files', 'here', ...PERSONAL_KEYS]);

  for (const key of PERSONAL_KEYS) if (key in stored) leaveOut(`The setting ${key}, which is personal.`);
  if (job.sbatch) job.sbatch = withoutKeys(job.sbatch, PERSONAL_OPTIONS) as Job['sbatch'];
  if (typeof workdir === 'object' && 'remote' in workdir) leaveOut(`Other files in ${workdir.remote}, where it ran.`);
  for (const [path, link] of Object.entries(stored.links ?? {})) {
    const target = typeof link === 'string' ? link : `${link.path ?? 'the files'} of the run ${link.run}`;
    if (typeof link === 'string' || !context.siblings.includes(link.run))
      leaveOut(`The link ${path}, which leads to ${target}.`);
  }
  for (const [inside, outside] of Object.entries(stored.mounts ?? {})) leaveOut(`${outside}, mounted as ${inside}.`);

  const { start } = projectOf(stored);
  job.workdir = code.paths.length > 0 && (start ? { local: code.folder, start } : code.folder);
  const shippedAs = (path: string) => Object.keys(stored.files ?? {}).find((key) => isUnderAny(path, [key])) ?? path;
  const extras = [...new Set(code.ignored.map(shippedAs))];
  if (extras.length > 0) job.files = Object.fromEntries(extras.map((path) => [path, `${code.folder}/${path}`]));
  if (typeof setup === 'object' && setup.inputs) {
    for (const input of setup.inputs) if (!exportedPath(input)) leaveOut(`The setup's input ${basename(input)}.`);
    job.setup = { ...setup, inputs: setup.inputs.flatMap((input) => exportedPath(input) ?? []) };
  }

  const withheld: string[] = [];
  const exportImage = (image: string | Dockerfile): string | Dockerfile => {
    if (typeof image === 'string') {
      const file = imageFile(image);
      const inCode = file && !file.onCluster && exportedPath(file.path);
      if (inCode) return file.prefix + inCode;
      leaveOut(`The image ${image}.`);
      return image;
    }
    const dockerfile = exportedPath(image.dockerfile);
    const folder = exportedPath(image.context ?? dirname(image.dockerfile));
    const remedy =
      dockerfile && folder ? 'It is built again, from the exported code.' : 'Its sources are left out too.';
    leaveOut(`The image that was built from ${dockerfile ?? image.dockerfile}. ${remedy}`);
    const args = image.args && withoutSecrets(image.args, (name) => leaveOut(`The build argument ${name}.`));
    return { ...image, dockerfile: dockerfile ?? image.dockerfile, context: folder ?? image.context, args };
  };
  const exportPart = <T extends Pick<Group, 'env' | 'image'>>(part: T): T => ({
    ...part,
    ...(part.env && { env: withoutSecrets(part.env, (name) => withheld.push(name)) }),
    ...(part.image && { image: exportImage(part.image) }),
  });
  const exported = { ...exportPart(job), ...(job.groups && { groups: mapValues(job.groups, exportPart) }) };
  for (const name of stored.secrets ?? []) leaveOut(`The value of the secret ${name}.`);
  for (const name of withheld) leaveOut(`The value of ${name}, which looks like a secret. It is now under secrets.`);
  return withheld.length > 0 ? { ...exported, secrets: [...(stored.secrets ?? []), ...withheld] } : exported;
}

function withoutSecrets(variables: Record<string, Scalar>, onSecret: (name: string) => void): Record<string, Scalar> {
  const secret = Object.keys(variables).filter((name) => looksSecret(name, `${variables[name]}`));
  secret.forEach(onSecret);
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !secret.includes(name)));
}
