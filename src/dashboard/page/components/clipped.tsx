import { useLayoutEffect, useState } from 'preact/hooks';
import { useWidth } from './width.js';

/** Names that are generated, as in `resnet50-imagenet-lr0.01-seed3`, mostly differ near their end. */
const KEPT_AT_END = 16;

/** Text on one line. If there is no room for it, it loses its middle, and its tooltip has all of it. */
export function Clipped({ text }: { text: string }) {
  const [box, width] = useWidth<HTMLSpanElement>();
  const [isCut, setCut] = useState(false);
  useLayoutEffect(() => setCut(width > 0 && (box.current?.firstElementChild?.scrollWidth ?? 0) > width), [width, text]);
  // The style sheet repeats the end, so that the text stays whole for copying and for screen readers.
  const end = isCut ? [...text].slice(-Math.min(KEPT_AT_END, text.length / 2)).join('') : undefined;
  return (
    <span ref={box} class="clipped" title={text} data-end={end}>
      <span>{text}</span>
    </span>
  );
}
