// Lets a resource key take its value from each task of a sweep, as in `memory: "{mem}"` or `time: "{hours}h"`.
// resolve/task-resources.ts fills those values in.

import { line } from '../validation/scalars.js';
import type { DeclaredKey } from './declaration.js';

export const PLACEHOLDER = /\{([^{}]+)\}/g;

export type Template = `${string}{${string}}${string}`;
const TEMPLATE_TYPE = `\`\${string}{\${string}}\${string}\``;

export const hasPlaceholder = (value: unknown): boolean =>
  [value].flat().some((each) => typeof each === 'string' && each.search(PLACEHOLDER) >= 0);

/** The same key, which also accepts text with placeholders. `example` is a column's name for the help. */
export function orFromColumn<Value, Field, Name>(
  key: DeclaredKey<Value, Field, Name>,
  example: string,
): DeclaredKey<Value | Template, Field, Name> {
  const { shape } = key;
  const takesText = /\bstring\b/.test(shape.type);
  const takesList = shape.type.includes('[]');
  return {
    ...key,
    help: `${key.help} In a sweep, "{${example}}" takes it from that column.`,
    shape: {
      ...shape,
      type: takesText ? shape.type : `${shape.type} | ${TEMPLATE_TYPE}`,
      schema: takesText ? shape.schema : { anyOf: [shape.schema, { type: 'string', pattern: PLACEHOLDER.source }] },
      read(value, where) {
        const [, variable] = /\$\{?([\w.]+)/.exec(typeof value === 'string' ? value : '') ?? [];
        if (variable) {
          throw where.error('Variables are not filled in here.', `For a sweep's column, write "{${variable}}".`);
        }
        if (!hasPlaceholder(value) || (Array.isArray(value) && !takesList)) return shape.read(value, where);
        if (!Array.isArray(value)) return line.read(value, where) as Template;
        return value.map((each, at) => line.read(each, where.at(at))) as Value;
      },
    },
  };
}
