/** Names that are generated, as in `resnet50-imagenet-lr0.01-seed3`, mostly differ near their end. */
const KEPT_AT_END = 18;
const segmenter = new Intl.Segmenter();

/** Text on one line. If there is no room for it, it loses its middle, and its tooltip has all of it. */
export function Clipped({ text }: { text: string }) {
  const { index: split = 0 } =
    segmenter.segment(text).containing(Math.max(text.length - KEPT_AT_END, text.length / 2)) ?? {};
  return (
    <span class="clipped" title={text}>
      <span>{text.slice(0, split)}</span>
      <span>{text.slice(split)}</span>
    </span>
  );
}
