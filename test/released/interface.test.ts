import { expect, test } from 'vitest';
import { repository } from '../support/repository.js';
import { OBSERVERS, readRecord } from './interface.js';

test.concurrent.for(Object.keys(OBSERVERS))(
  'everything in interface/%s.txt still holds',
  { timeout: 300_000 },
  async (part) => {
    const today = new Set(await OBSERVERS[part](repository));
    const lost = readRecord(part).filter((fact) => !today.has(fact));
    expect(lost, 'These are released, so they must stay').toEqual([]);
  },
);
