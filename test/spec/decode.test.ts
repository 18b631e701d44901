import { expect, test } from 'vitest';
import { IgnoreRules } from '../../src/snapshot/ignore-rules.js';
import { describeProject } from '../../src/spec/init.js';
import { folderWith, refusal, specOfText, utf16 } from './folder.js';

const latin1 = (text) => Buffer.from(text, 'latin1');

test('text in an older encoding is refused with its line and the fix', async () => {
  const error = await refusal(specOfText(latin1('run: x\nname: café\n')));
  expect(error).toMatch(/job\.yaml:2: This is not text in UTF-8 or UTF-16\. .*Save it as UTF-8/);
});

test('UTF-16 without a byte order mark is refused, not guessed', async () => {
  expect(await refusal(specOfText(Buffer.from('run: x\n', 'utf16le')))).toContain('byte order mark');
});

test('UTF-16 that is cut short is refused', async () => {
  expect(await refusal(specOfText(utf16('run: xy').subarray(0, -1)))).toContain('job.yaml:1: This is not text');
});

test('a replacement character that is valid UTF-8 is kept', async () => {
  expect((await specOfText('run: echo \ufffd\n')).run).toEqual({ text: 'echo \ufffd' });
});

test('an ignore file may be UTF-16, and may have invalid bytes in comments only', () => {
  const ignores = (bytes) => new IgnoreRules(folderWith({ '.sortieignore': bytes }), '.sortieignore').ignores('é/a');
  expect(ignores(utf16('é/\r\n'))).toBe(true);
  expect(ignores(latin1('# café\na\n'))).toBe(true);
  expect(() => ignores(latin1('a\né/\n'))).toThrow('.sortieignore:2: This is not text');
});

test('an ignore file may end its lines with CR alone', () => {
  const rules = new IgnoreRules(folderWith({ '.sortieignore': '# big\rdata/\r*.ckpt\r' }), '.sortieignore');
  expect(['data/a', 'a.ckpt', 'a.py'].map((path) => rules.ignores(path))).toEqual([true, true, false]);
});

test('init follows the includes of a requirements.txt that PowerShell wrote', () => {
  const folder = folderWith({ 'requirements.txt': utf16('-r base.txt\r\n'), 'base.txt': 'numpy\n' });
  expect(describeProject(folder).text).toContain('inputs: [requirements.txt, base.txt]');
});
