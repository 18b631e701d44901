import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();

test('a large first upload asks one question before it starts', async () => {
  const user = await newUser(lab);
  user.write({ data: 'some text\n'.repeat(1_000_000) });
  const { code, stderr } = await user.sortie(['run', '-d', '--', 'true'], { env: { SORTIE_DEBUG: '1' } });
  expect(code).toBe(0);
  const trace = readFileSync(/ (\/\S+\.log)/.exec(stderr)[1], 'utf8');
  const beforeUpload = trace.slice(0, trace.indexOf(' write session='));
  expect(beforeUpload.match(/(?<= call operation=)op_(lacking|resume_upload)/g)).toEqual(['op_lacking']);
});
