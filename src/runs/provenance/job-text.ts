import { Document, isMap, isSeq, visit } from 'yaml';
import type { Job } from '../../spec/types.js';

/** A job as YAML. A command's words, an axis and a row of a sweep each take one line. */
export function jobText(job: Job): string {
  const document = new Document(job, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      if (!list.items.some((item) => isMap(item) || isSeq(item))) list.flow = true;
      for (const item of list.items) if (isMap(item)) item.flow = true;
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
