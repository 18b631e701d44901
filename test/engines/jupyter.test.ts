import { expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { runProcess } from '../support/process.js';
import { condaEnvironment } from '../support/programs.js';
import { until } from '../support/user.js';
import { userWithExample } from './example.js';

const prefix = await condaEnvironment('jupyter', ['jupyterlab', 'websocket-client']);
const lab = await startCluster({ path: [`${prefix}/bin`], sshdConf: ['AllowTcpForwarding no'] });

/** What a browser does to run a cell. */
const runCell = `
import json, sys, websocket
socket = websocket.create_connection(sys.argv[1])
header = dict(msg_id="1", msg_type="execute_request", session="test", username="", version="5.3")
content = dict(code=sys.argv[2], silent=False)
socket.send(json.dumps(dict(header=header, parent_header={}, metadata={}, content=content, channel="shell")))
while (message := json.loads(socket.recv()))["msg_type"] != "stream": pass
print(message["content"]["text"].strip())`;

test('a cell runs on the node, through sortie forward', async () => {
  const user = await userWithExample(lab, 'jupyter');
  const token = crypto.randomUUID();
  await user.sortie(['run', '-d'], { env: { JUPYTER_TOKEN: token } });
  const forward = user.start(['forward', 'jupyter', '0:8888']);
  const address = await until(() => forward.stdout.trim());
  const page = await until(() => fetch(`http://${address}/lab?token=${token}`).catch(() => undefined));
  expect(await page.text()).toContain('JupyterLab');
  expect((await fetch(`http://${address}/api/kernels`)).status).toBe(403);

  const kernel = await (await fetch(`http://${address}/api/kernels?token=${token}`, { method: 'POST' })).json();
  const url = `ws://${address}/api/kernels/${kernel.id}/channels?token=${token}`;
  // One write, since the kernel may send several in separate messages.
  const cell = 'import os; print(" ".join([str(6 * 7), os.uname().nodename, os.environ["CUDA_VISIBLE_DEVICES"]]))';
  const { stdout, stderr } = await runProcess(`${prefix}/bin/python`, ['-c', runCell, url, cell]);
  expect(stdout, stderr).toMatch(/^42 gpu0\d 0\n$/);
  await user.sortie(['cancel', 'jupyter']);
  expect((await forward.ended).stderr).toContain('has ended');
});
