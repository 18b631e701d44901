import { SortieError } from '../../core/errors.js';
import type { SshConfig } from '../types.js';
import { quoted } from '../validation/source-location.js';

/** An alias or `user@host[:port]`. An IPv6 address with a port goes in brackets. */
export function parseSshTarget(target: string): SshConfig {
  const pattern =
    /^(?:ssh:\/\/)?(?:([^-].*)@)?(?:\[([\da-f:.]+)\]|([^-:@/][^:@/]*)|([\da-f]*:[\da-f]*:[\da-f:]*$))(?::(\d+))?$/i;
  const [, user, bracketed, name, address, port] = pattern.exec(target) ?? [];
  const host = bracketed ?? name ?? address;
  if (!host || (port && (Number(port) < 1 || Number(port) > 65_535))) {
    throw new SortieError('invalid_config', `${quoted(target)} is not an SSH target.`, {
      hint: 'Write an alias of ~/.ssh/config, or user@host[:port].',
    });
  }
  return { host, ...(user && { user }), ...(port && { port: Number(port) }) };
}
