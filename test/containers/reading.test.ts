import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readIngredients } from '../../src/images/ingredients.js';
import { parseReference } from '../../src/images/registry.js';
import { newUser } from '../support/user.js';

test.each([
  ['python', 'docker.io library/python latest'],
  ['python:3.12', 'docker.io library/python 3.12'],
  ['index.docker.io/pytorch/pytorch:2.1-cuda', 'docker.io pytorch/pytorch 2.1-cuda'],
  ['localhost/a', 'localhost a latest'],
  ['host:5000/a/b', 'host:5000 a/b latest'],
  ['ghcr.io/a/b:1@sha256:ab', 'ghcr.io a/b sha256:ab'],
])('%s is %s', (reference, parts) => {
  expect(Object.values(parseReference(`docker://${reference}`) ?? {}).join(' ')).toBe(parts);
});

test('a build is skipped only where all that it reads is known', async () => {
  const user = await newUser();
  const read = (Dockerfile: string) => {
    user.write({ Dockerfile });
    return readIngredients({ dockerfile: join(user.project, 'Dockerfile'), context: user.project });
  };
  const doubtful = ['COPY . /', 'COPY *.txt /', 'COPY $A /', 'COPY ["a", "/"]', 'ADD https://login/a /', 'FROM $BASE'];
  for (const line of [...doubtful, 'RUN --mount=source=a,target=/a true'])
    expect(read(`FROM a\n${line}`), line).toBeUndefined();

  const plain = 'FROM --platform=x a AS b\ncopy --chown=1 one \\\n # note\n  lib /\nCOPY --from=c /x /\n';
  user.write({ one: '', 'lib/deep/two': '' });
  const before = read(plain);
  expect(before?.bases).toEqual(['a', 'c']);
  user.write({ other: 'edit' });
  expect(read(plain)).toEqual(before);
  user.write({ 'lib/deep/two': 'edit' });
  expect(read(plain)).not.toEqual(before);
});
