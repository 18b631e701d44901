import type { ComponentChildren } from 'preact';
import type { Problem } from '../../protocol.js';
import type { Tone } from '../words.js';
import { Icon } from './icon.js';

export function Notice({
  title,
  problem,
  tone = 'failed',
}: {
  title?: string;
  problem: Omit<Problem, 'code'>;
  tone?: Tone;
}) {
  return (
    <div class="notice" role="alert" data-tone={tone}>
      <Icon name="alert" />
      <div>
        {title && <strong>{title}</strong>}
        <p>
          <Sentence text={problem.message} /> <Sentence text={problem.hint ?? ''} />
        </p>
      </div>
    </div>
  );
}

/** Sets the commands and flags in one of sortie's messages as code. */
export function Sentence({ text }: { text: string }) {
  const parts = text.split(/(`[^`]+`|sortie retry [\w.-]*\w(?: --[a-z]+(?: \w+)?)*|--[a-z]+ \d\w*)/);
  return <>{parts.map((part, at) => (at % 2 ? <code key={at}>{part.replaceAll('`', '')}</code> : part))}</>;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Loading({ what, lines = 3 }: { what: string; lines?: number }) {
  return (
    <div class="loading" role="status">
      <p>
        <Icon name="busy" /> Loading {what}…
      </p>
      {Array.from({ length: lines }, (_, at) => (
        <span key={at} />
      ))}
    </div>
  );
}
