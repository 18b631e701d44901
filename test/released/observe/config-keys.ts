// The keys of the config file. An unknown key is an error, so a file that has them all proves them.
import { join } from 'node:path';
import { newUser } from '../../support/user.js';
import { cliOf } from '../releases.js';
import { fieldsOf } from './fields.js';

const EVERY_KEY = {
  version: 1,
  default: 'long',
  clusters: {
    long: {
      ssh: {
        host: 'login.invalid',
        user: 'me',
        port: 2222,
        identityFile: 'key',
        hostKey: 'ssh-ed25519 AAAA',
        proxyJump: 'gate.invalid',
        configFile: 'ssh_config',
      },
      preset: 'cedar',
      root: '$SCRATCH/sortie',
      defaults: { account: 'abc' },
      prolog: 'module load cuda',
      gpus: { a100: 'a100l' },
      features: { mig: 'a100mig' },
      container: { runtime: 'apptainer', mounts: { '/scratch': '$SCRATCH' }, env: { NAME: 'value' } },
      proxy: 'login',
    },
    piped: { ssh: { host: 'login.invalid', proxyCommand: 'false' }, container: { runtime: 'podman' }, proxy: 'none' },
    short: { ssh: 'me@login.invalid:2222', container: { runtime: 'singularity' }, proxy: 'http://proxy.invalid:3128' },
  },
};

export async function observeConfigKeys(build: string) {
  const user = await newUser({}, { cli: cliOf(build) });
  user.write({ 'config.yaml': JSON.stringify(EVERY_KEY) });
  // This reads the whole file, and connects to nothing.
  const env = { SORTIE_CONFIG: join(user.project, 'config.yaml') };
  const { error } = await user.json(['cluster', 'rm', 'short'], { env });
  if (error) throw new Error(error.message);
  return fieldsOf('config', EVERY_KEY);
}
