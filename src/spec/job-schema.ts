import { jobShape } from './job-shape.js';

/** The content of job.schema.json. */
export const jobSchema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'sortie job file',
  ...jobShape.schema,
};
