// Vitest runs this before each test file.
import { afterAll, aroundEach, expect } from 'vitest';
import { cleanUp, withCleanup } from './cleanup.js';
import { setTestFile, withLogsOnFailure } from './cluster-logs.js';

setTestFile(expect.getState().testPath);
aroundEach((runTest, { task }) => withCleanup(() => withLogsOnFailure(task, runTest)));
afterAll(() => cleanUp());
