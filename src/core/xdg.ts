import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';

// sortie's folders on this machine, by the XDG Base Directory rules.
export const cacheFolder = (): string => folder('XDG_CACHE_HOME', '.cache');
const configFolder = (): string => folder('XDG_CONFIG_HOME', '.config');
export const dataFolder = (): string => folder('XDG_DATA_HOME', '.local/share');
export const stateFolder = (): string => folder('XDG_STATE_HOME', '.local/state');

export const configPath = (): string => resolve(process.env.SORTIE_CONFIG || join(configFolder(), 'config.yaml'));

function folder(variable: string, fallback: string): string {
  const base = process.env[variable];
  return join(base && isAbsolute(base) ? base : join(homedir(), fallback), 'sortie');
}
