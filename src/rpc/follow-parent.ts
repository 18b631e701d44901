// The library reads the current folder and the environment, and the parent may have changed both since the last call.
import { mkdtempSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface ParentState {
  /** Null if the parent's folder has been deleted. */
  cwd: string | null;
  /** The variables that have changed. Null stands for one that is gone. */
  env: Record<string, string | null>;
}

export function followParent({ cwd, env }: ParentState): void {
  for (const [name, value] of Object.entries(env)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
  try {
    process.chdir(cwd ?? '');
  } catch {
    enterDeletedFolder();
  }
}

/** To stay in the previous folder would ship the wrong project. This way, only the calls that need a folder fail. */
function enterDeletedFolder(): void {
  const folder = mkdtempSync(join(tmpdir(), 'sortie-'));
  process.chdir(folder);
  rmdirSync(folder);
}
