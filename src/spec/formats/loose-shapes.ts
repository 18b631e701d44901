// Shapes that check only a map's keys. The readers of other tools' formats then check each value as they convert it.

import { object } from '../validation/collections.js';
import type { Shape } from '../validation/shape.js';

export const anything: Shape<NonNullable<unknown>> = {
  schema: {},
  type: 'unknown',
  read: (value) => value as NonNullable<unknown>,
};

export const keysShape = (names: string[]): Shape<Record<string, unknown>> =>
  object(Object.fromEntries(names.map((name) => [name, anything])));
