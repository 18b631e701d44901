import { nameOfFile } from '../pin.js';
import type { Recognised } from '../recognise.js';
import { isMap } from '../shape.js';
import type { Job } from '../types.js';
import { Conversion, type Surroundings } from './conversion.js';
import { convertOumi } from './oumi.js';
import { convertScript } from './sbatch.js';
import { convertSkyPilot } from './skypilot.js';

export const FORMAT_NAMES = { sbatch: 'an sbatch script', skypilot: 'a SkyPilot task', oumi: 'an Oumi job' };

/** The job that a file of another tool describes. Its relative paths start from the caller's folder. */
export function convertForeign(
  file: Exclude<Recognised, { format: 'sortie' }>,
  surroundings: Surroundings,
): { job: Job; conversion: Conversion } {
  surroundings.onNote?.(`Reading ${surroundings.label} as ${FORMAT_NAMES[file.format]}.`);
  const conversion = new Conversion(surroundings);
  const { name = nameOfFile(surroundings.path), ...job } =
    file.format === 'sbatch'
      ? convertScript(file.text, conversion)
      : file.format === 'oumi'
        ? convertOumi(file.document, conversion)
        : convertSkyPilot(file.documents, conversion);
  conversion.finish();
  return { job: withoutEmpty({ name, ...job }), conversion };
}

function withoutEmpty(job: Job): Job {
  const entries = Object.entries(job).filter(
    ([, value]) => value !== undefined && !(isMap(value) && !Object.keys(value).length),
  );
  const jobs = job.jobs && Object.entries(job.jobs).map(([name, each]) => [name, withoutEmpty(each)]);
  return { ...Object.fromEntries(entries), ...(jobs && { jobs: Object.fromEntries(jobs) }) };
}
