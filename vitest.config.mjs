import { defineConfig } from 'vitest/config';
import { readShell } from './scripts/shell-text.mjs';

const shellAsText = {
  name: 'shell-as-text',
  load: (path) => (path.endsWith('.sh') ? `export default ${JSON.stringify(readShell(path))};` : null),
};

export default defineConfig({
  plugins: [shellAsText],
  test: { include: ['test/**/*.test.ts'] },
});
