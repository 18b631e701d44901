const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z';
const PATHS = {
  logo: 'M13 3 2.5 7.5l4.3 1.7 1.7 4.3z',
  busy: 'M8 1.75A6.25 6.25 0 1 1 1.75 8',
  running: `${RING}M6.75 5.75 10.25 8l-3.5 2.25z`,
  pending: `${RING}M8 4.75V8l2 1.5`,
  completed: `${RING}M5.25 8.25l2 2 3.5-4.25`,
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  cancelled: `${RING}M3.7 12.3l8.6-8.6`,
  alert: `${RING}M8 4.75v3.75M8 11v.1`,
  search: 'M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM10.75 10.75 14 14',
  next: 'M2.5 8h11M9.5 4l4 4-4 4',
  sun: 'M8 5.25a2.75 2.75 0 1 0 0 5.5 2.75 2.75 0 0 0 0-5.5zM8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1.1 1.1M11.9 11.9 13 13M3 13l1.1-1.1M11.9 4.1 13 3',
  moon: 'M13.75 9.5A6 6 0 0 1 6.5 2.25a6 6 0 1 0 7.25 7.25z',
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
