import { test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runExamples } from '../support/doc-examples.js';

const lab = await sharedCluster();

const pages = [
  'guide',
  'data',
  'in-place',
  'sweeps',
  'results',
  'workers',
  'growing-sweeps',
  'task-resources',
  'experiments',
  'status',
  'notify',
  'usage',
  'library',
  'scripting',
];

test.concurrent.for(pages)('the examples of docs/%s.md work', (page) => runExamples(lab, page));
