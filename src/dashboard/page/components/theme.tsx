import { useLayoutEffect, useState } from 'preact/hooks';
import { Icon } from './icon.js';

const systemTheme = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');

/** The page follows the system until the user chooses the other theme. */
export function ThemeSwitch() {
  const [chosen, setChosen] = useState(() => localStorage.getItem('theme') ?? '');
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = chosen;
    localStorage.setItem('theme', chosen);
  }, [chosen]);
  const other = (chosen || systemTheme()) === 'dark' ? 'light' : 'dark';
  const label = `Switch to the ${other} theme`;
  return (
    <button
      type="button"
      class="plain"
      title={label}
      aria-label={label}
      onClick={() => setChosen(other === systemTheme() ? '' : other)}
    >
      <Icon name={other === 'dark' ? 'moon' : 'sun'} />
    </button>
  );
}
