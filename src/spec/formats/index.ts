import { nameOfFile } from '../resolve/pin.js';
import type { Job } from '../types.js';
import { isMap } from '../validation/plain-data.js';
import { Conversion, type SourceFile } from './conversion.js';
import { convertOumi } from './oumi.js';
import type { Recognised } from './recognise.js';
import { convertScript } from './sbatch.js';
import { convertSkyPilot } from './skypilot.js';

type ForeignFile = Exclude<Recognised, { format: 'sortie' }>;

export const FORMAT_NAMES = { sbatch: 'an sbatch script', skypilot: 'a SkyPilot task', oumi: 'an Oumi job' };

/** The job that a file of another tool describes. Its relative paths start from the caller's folder. */
export function convertForeign(file: ForeignFile, source: SourceFile): { job: Job; conversion: Conversion } {
  source.onNote?.(`Reading ${source.label} as ${FORMAT_NAMES[file.format]}.`);
  const conversion = new Conversion(source);
  const { name = nameOfFile(source.path), ...job } = convertByFormat(file, conversion);
  conversion.finish();
  return { job: withoutEmpty({ name, ...job }), conversion };
}

function convertByFormat(file: ForeignFile, conversion: Conversion): Job {
  switch (file.format) {
    case 'sbatch':
      return convertScript(file.text, conversion);
    case 'oumi':
      return convertOumi(file.document, conversion);
    case 'skypilot':
      return convertSkyPilot(file.documents, conversion);
  }
}

/** Drops undefined values and empty maps, which `sortie convert` would otherwise print. */
function withoutEmpty(job: Job): Job {
  const entries = Object.entries(job).filter(
    ([, value]) => value !== undefined && !(isMap(value) && !Object.keys(value).length),
  );
  const jobs = job.jobs && Object.entries(job.jobs).map(([name, each]) => [name, withoutEmpty(each)]);
  return { ...Object.fromEntries(entries), ...(jobs && { jobs: Object.fromEntries(jobs) }) };
}
