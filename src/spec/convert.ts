import { stringify } from 'yaml';
import { convertForeign, FORMAT_NAMES } from './formats/index.js';
import { recognise } from './formats/recognise.js';
import { jobShape } from './keys/index.js';
import { localPath } from './local-paths.js';
import { YamlNull } from './validation/plain-data.js';
import { SourceLocation } from './validation/source-location.js';

export interface ConvertOptions {
  format?: string;
  cwd?: string;
  onNote?(text: string): void;
}

/** The equivalent job file. `problems` names the parts that could not be converted; the text keeps them as comments. */
export async function convertFile(
  label: string,
  options: ConvertOptions = {},
): Promise<{ text: string; problems: string[] }> {
  const { format, cwd = process.cwd(), onNote } = options;
  const path = localPath(cwd, label);
  const file = await recognise(path, label, format);
  if (file.format === 'sortie') {
    jobShape.read(file.document.value, new SourceLocation(file.document.origin));
    onNote?.(`${label} is a job file already.`);
    return { text: file.text, problems: [] };
  }
  const { job, conversion } = convertForeign(file, { label, path, cwd, onNote });
  const checked = jobShape.read(job, new SourceLocation(conversion.origin));
  const secrets = Object.keys(conversion.secretValues);
  if (secrets.length) onNote?.(`The values of ${secrets.join(', ')} are left out: export them, or use --dotenv.`);

  const problems = conversion.problems.map(({ error }) => `${error.message} ${error.hint}`);
  const leftOut = conversion.problems.map(({ part }, index) =>
    comment(`Not converted. ${problems[index]}\n${asTyped(part)}`),
  );
  const title = comment(`From ${label}, ${FORMAT_NAMES[file.format]}. Save it in the folder that you submit from.`);
  return {
    text: [title + stringify(checked, { lineWidth: 0, aliasDuplicateObjects: false }), ...leftOut].join('\n'),
    problems,
  };
}

const comment = (text: string) => `${text.trimEnd().replace(/^/gm, '# ')}\n`;

/** As YAML, with every value as it was typed. */
function asTyped(part: unknown): string {
  const plain = JSON.parse(JSON.stringify(part, (_, value) => (value instanceof YamlNull ? value.text : value)));
  return stringify(plain, { schema: 'failsafe', lineWidth: 0 });
}
