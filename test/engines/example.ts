import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { TestCluster } from '../support/cluster.js';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

/** Someone whose project is an unchanged copy of a folder of examples/. */
export async function userWithExample(lab: TestCluster, name: string) {
  const user = await newUser(lab);
  cpSync(join(repository, 'examples', name), user.project, { recursive: true });
  return user;
}
