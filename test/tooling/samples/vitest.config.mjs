import config from '../../../vitest.config.mjs';

export default { ...config, test: { ...config.test, include: ['test/tooling/samples/*.sample.ts'] } };
