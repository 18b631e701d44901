import type { ComponentChildren } from 'preact';
import type { Problem } from '../../api-types.js';
import type { Tone } from '../format.js';
import { Icon } from './icon.js';

export function Notice({
  title,
  problem,
  tone = 'failed',
  children,
}: {
  title?: string;
  problem: Omit<Problem, 'code'>;
  tone?: Tone;
  children?: ComponentChildren;
}) {
  return (
    <div class="notice" role="alert" data-tone={tone}>
      <Icon name="alert" />
      <div>
        {title && <strong>{title}</strong>}
        <p>
          <Message text={problem.message} /> <Message text={problem.hint ?? ''} />
        </p>
      </div>
      {children}
    </div>
  );
}

/** Text in backticks, a `sortie retry` command, or a flag with a number. */
const CODE = /(`[^`]+`|sortie retry [\w.-]*\w(?: --[a-z]+(?: \w+)?)*|--[a-z]+ \d\w*)/;

/** One of sortie's messages, with its commands and flags shown as code. */
export function Message({ text }: { text: string }) {
  // Splitting puts the matches at the odd positions.
  const parts = text.split(CODE);
  return <>{parts.map((part, at) => (at % 2 ? <code key={at}>{part.replaceAll('`', '')}</code> : part))}</>;
}
