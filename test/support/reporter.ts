// A vitest reporter that adds each result to the report of scripts/report.mjs.
import { relative } from 'node:path';
import type { Reporter, TestCase, TestModule, TestSuite } from 'vitest/node';
import { recordFailure, recordPass } from '../../scripts/report.mjs';
import { clusterLogs } from './cluster-logs.js';
import { repository } from './repository.js';

export default class ResultRecorder implements Reporter {
  onTestCaseResult(test: TestCase) {
    const { state, errors } = test.result();
    if (state === 'passed') recordPass();
    // A test that failed only in its cleanup has no logs of its own.
    if (state === 'failed') recordErrors(test.module, test.fullName, errors, test.meta().logs);
  }

  onTestSuiteResult(suite: TestSuite) {
    if (suite.errors().length > 0) recordErrors(suite.module, `${suite.fullName} (outside its tests)`, suite.errors());
  }

  onTestModuleEnd(file: TestModule) {
    if (file.errors().length > 0) recordErrors(file, '(outside its tests)', file.errors());
  }

  onTestRunEnd(_files, unhandledErrors) {
    for (const error of unhandledErrors) {
      const path = error.VITEST_TEST_PATH;
      const name = path ? `${relative(repository, path)} > (unhandled error)` : '(unhandled error)';
      recordFailure({ name, message: describe([error], path), logs: path ? clusterLogs(path) : [] });
    }
  }
}

function recordErrors({ moduleId }: TestModule, title: string, errors, logs = clusterLogs(moduleId)) {
  recordFailure({ name: `${relative(repository, moduleId)} > ${title}`, message: describe(errors, moduleId), logs });
}

function describe(errors, testFile) {
  return errors.flatMap((error) => [error.message, error.diff, testLine(error, testFile)].filter(Boolean)).join('\n');
}

function testLine(error, testFile) {
  const frame = error.stacks?.find(({ file }) => file === testFile);
  return frame && `at ${relative(repository, frame.file)}:${frame.line}`;
}
