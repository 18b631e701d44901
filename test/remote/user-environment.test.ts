// Users may export any name that a local of sortie's has.
import { expect, test } from 'vitest';
import { newStore } from './store.js';

const underLocals = (command) => `export path=mine words=also
  note_user_environment
  inner() { local path=inner words=(a b) name=inner; ${command}; }
  outer() { local path=outer; inner; }
  outer`;

test("a command for the user gets the user's values", async () => {
  const script = underLocals(`exec_for_user sh -c 'echo "$path $words \${name-unset} $0"' "$path"`);
  expect(await newStore().output(script)).toBe('mine also unset inner');
});

test('restoring leaves no local, not even one that a local without a value hides', async () => {
  const script = underLocals(`hide() { local name; restore_user_environment; }
    hide; export name; echo "$path $words \${name-unset}"`);
  expect(await newStore().output(script)).toBe('mine also unset');
});

test.for([
  ['/$path/${words:0:2}', '0 /mine/al'],
  ['/${name:-other}', '0 /other'],
  ['/$name', '1 name'],
])("the path %s is filled in from the user's values alone", async ([text, result]) => {
  expect(await newStore().output(underLocals(`expand_path result '${text}'; echo "$? $result"`))).toBe(result);
});
