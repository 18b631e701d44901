// The yaml package keeps about 1 KB for each value until the whole document is read. That is 500 MB for a file of 1 MB
// that lists a sweep's values. So the finished items of a long list are taken from the parser, a batch at a time.
import { Composer, type CST, isSeq, type ParsedNode } from 'yaml';

export const COMPOSER_OPTIONS = { schema: 'failsafe', uniqueKeys: false, merge: false } as const;

const BATCH_SIZE = 50;
/** The parser may still add to the last two items. */
const UNFINISHED_ITEMS = 2;

type List = CST.BlockSequence | CST.FlowCollection;

const isList = (token: CST.Token | undefined): token is List =>
  token?.type === 'block-seq' || (token?.type === 'flow-collection' && token.start.source === '[');

export class LongLists {
  /** Lists that start before this offset are left whole. */
  #wholeBefore = 0;

  /** What an anchor, an alias or a tag means depends on the rest of the document. */
  see(lexeme: string, offset: number): void {
    if (/^[&*!]/.test(lexeme)) this.#wholeBefore = offset;
  }

  /** If the parser is in a list with a full batch, removes and returns the items that follow the list's first. */
  takeBatch(list: CST.Token | undefined): ParsedNode[] | undefined {
    if (!isList(list) || list.items.length <= BATCH_SIZE + UNFINISHED_ITEMS || list.offset < this.#wholeBefore) return;
    // The first item stays in both lists, since it is the only one that has no comma before it.
    const items = list.items.slice(0, BATCH_SIZE + 1);
    const end = [{ type: 'flow-seq-end', source: ']', offset: list.offset, indent: list.indent }];
    const value = list.type === 'block-seq' ? { ...list, items } : { ...list, items: items.map(asListItem), end };
    const token = { type: 'document', offset: list.offset, start: [], value } as CST.Document;
    const [document] = new Composer(COMPOSER_OPTIONS).compose([token]);
    if (!document || document.errors.length > 0 || !isSeq(document.contents)) {
      // The error is reported when the whole document is composed.
      this.#wholeBefore = list.offset + 1;
      return;
    }
    list.items.splice(1, BATCH_SIZE);
    return document.contents.items.slice(1) as ParsedNode[];
  }
}

/** Until it reaches the `]`, the parser takes each item for a key. */
function asListItem(item: CST.CollectionItem): CST.CollectionItem {
  const isPair = [...item.start, ...(item.sep ?? [])].some(({ type }) => /^(explicit-key|map-value)-ind$/.test(type));
  return isPair || item.value || !item.key ? item : { start: item.start, value: item.key };
}
