// The key for hearing of a run's end.

import { object } from '../validation/collections.js';
import { line, text } from '../validation/scalars.js';
import { refine } from '../validation/shape.js';
import { quoted } from '../validation/source-location.js';
import { jobKey } from './declaration.js';

/** An address, or the name of a user of the cluster. */
const RECIPIENT = /^\w[\w.+%='-]*(@\w[\w.-]*)?$/;

const recipients = refine(line, (value, where) => {
  const each = value.split(',').map((part) => part.trim());
  if (each.every((part) => RECIPIENT.test(part))) return each.join();
  throw where.error(
    `${quoted(value)} is not a mail address.`,
    'Write it like me@example.org, with commas between several.',
  );
});

export const NOTIFY_KEYS = {
  notify: jobKey({
    help: 'Whom to mail, and what bash text to run, once the whole run has ended in any way.',
    shape: object({ mail: recipients, run: text }, { hints: { email: 'Did you mean mail?' } }),
    flags: [
      { usage: '--notify-mail <address>', help: 'send one mail when the whole run has ended', field: 'mail' },
      {
        usage: '--notify-run <text>',
        help: 'run this bash text then, with SORTIE_RUN_ID and SORTIE_STATE',
        field: 'run',
      },
    ],
    merge: 'entries',
    wholeRunOnly: true,
    mistakenNames: ['mail', 'email', 'notification'],
  }),
};
