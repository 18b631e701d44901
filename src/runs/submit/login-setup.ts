import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { throwIfAborted } from '../../core/abort.js';
import { SortieError } from '../../core/errors.js';
import type { RunInput } from '../../plan/plan-run.js';
import { operations } from '../../protocol/operations.js';
import { startCommand } from '../../transport/command.js';
import type { SubmitServices } from './services.js';

const KEPT_LINES = 20;

/** Builds a run's setup in this folder of the store. Its output goes to the user as notes. */
export async function runSetupOnLogin(
  { agent, note }: Pick<SubmitServices, 'agent' | 'note'>,
  { header, submissionNumber }: RunInput,
  folder: string,
  signal?: AbortSignal,
): Promise<void> {
  note(`Running the setup of ${header.name} on the login node.`);
  const command = startCommand(await agent.session(), operations.build, { folder, submission: submissionNumber });
  signal?.addEventListener('abort', command.stop, { once: true });
  command.stdin.end();
  command.stderr.resume();

  const lastLines: string[] = [];
  const lines = createInterface({ input: command.stdout }).on('line', (line) => {
    if (!line) return;
    note(line);
    lastLines.push(line);
    if (lastLines.length > KEPT_LINES) lastLines.shift();
  });
  const [code] = await Promise.all([command.exitCode, once(lines, 'close')]);
  signal?.removeEventListener('abort', command.stop);
  throwIfAborted(signal);
  if (code === 0) return;
  const message = `The setup failed on the login node with exit code ${code}:\n${lastLines.join('\n')}`;
  throw new SortieError('setup_failed', message, { hint: 'Nothing was queued. Fix the setup and run it again.' });
}
