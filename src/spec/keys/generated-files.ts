// The files that follow from the declarations of the job keys. `npm run generate` formats and writes them.
import { NAMED_TYPES } from '../validation/shape.js';
import { jobShape } from './index.js';

export const jobSchema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'sortie job file',
  ...jobShape.schema,
};

/** The public types are written out because inferred ones would be unreadable in an editor, and have no comments. */
function jobTypes(): string {
  const declarations = [...NAMED_TYPES].map(([name, { comment, type }]) => {
    const declaration = type.startsWith('{') ? `interface ${name} ${type}` : `type ${name} = ${type};`;
    return `/** ${comment} */\nexport ${declaration}`;
  });
  const header = '// Generated from the declarations in keys/ by `npm run generate`. Do not edit.';
  return [header, ...declarations].join('\n\n').replace(/^\/\*\* (.*) \*\/$/gm, (_, text) => docComment(text));
}

/** Wraps a long comment, which the formatter does not do. */
function docComment(text: string): string {
  const lines = text.match(/\S.{0,109}(?= |$)/g) ?? [];
  return lines.length > 1 ? `/**\n${lines.map((line) => ` * ${line}\n`).join('')} */` : `/** ${text} */`;
}

/** By path from the repository's root, not yet formatted. */
export const generatedFiles = (): Record<string, string> => ({
  'job.schema.json': JSON.stringify(jobSchema),
  'src/spec/job-types.ts': jobTypes(),
});
