import { expect, test } from 'vitest';
import { refusal, specOfText } from './folder.js';

/** The table as lines of cells between `|`, and the notes on it. */
async function read(content) {
  const { sweep, notes, cwd } = await specOfText('run: x\nsweep: t', { files: { t: content } });
  const table = [sweep.names, ...sweep.rows].map((row) => row.join('|')).join(' / ');
  return { table, notes: notes.map((note) => note.replace(`${cwd}/`, '')) };
}

test('a note says how many rows and which columns were read', async () => {
  expect((await read('\nSample ID,n\ns1,1\ns2,2\n')).notes).toEqual([
    't: Read 2 rows with 2 columns, named in line 2: Sample ID ($Sample_ID), n.',
  ]);
  expect((await read('{"a.b": 1}\n')).notes).toEqual(['t: Read 1 row with 1 column: a.b ($a_b).']);
});

test.each([
  ['#sample\tfastq\ns1\ta.fq\ns2\tb.fq\n', 'sample|fastq / s1|a.fq / s2|b.fq'],
  ['#sample\tfastq\ns1\ta.fq\n', 'sample|fastq / s1|a.fq'],
  ['#sample\tgroup\nalice\tcase\nbob\tcontrol\n', 'sample|group / alice|case / bob|control'],
  ['# sample,group\n\nalice,case\nbob,control\n', 'sample|group / alice|case / bob|control'],
  ['# lr, seed\n0.1,1\n', 'lr|seed / 0.1|1'],
  ['"#sample","n"\n"s1","1"\n', 'sample|n / s1|1'],
  ['Sample ID,Weight\ns1,about 3\ns2,5\n', 'Sample ID|Weight / s1|about 3 / s2|5'],
  ['#sample\nalice\nbob\n', 'sample / alice / bob'],
  ['# sample\ns1\ns2\n', 'sample / s1 / s2'],
  ['#,name\n1,a\n2,b\n', '#|name / 1|a / 2|b'],
  ['#v1\nv2\nv3\n', 'v1 / v2 / v3'],
  ['learning rate,model\nlow,small\nhigh,big\n', 'learning rate|model / low|small / high|big'],
  ['Sample ID\tRead file\ns1\ta.fq\ns2\tb.fq\n', 'Sample ID|Read file / s1|a.fq / s2|b.fq'],
  ['Sample ID;Weight, kg\ns1;5\ns2;6\n', 'Sample ID|Weight, kg / s1|5 / s2|6'],
  ['Sample ID,Group\n\ns1,a\ns2,b\n', 'Sample ID|Group / s1|a / s2|b'],
  ['Sample ID\n\ns1\ns2\n', 'Sample ID / s1 / s2'],
  ['optimizer.lr,model.name\n0.1,a.b\n', 'optimizer.lr|model.name / 0.1|a.b'],
  ['Größe,样本\n1,2\n', 'Größe|样本 / 1|2'],
  ['read1,read2\na_1.fq,a_2.fq\n', 'read1|read2 / a_1.fq|a_2.fq'],
  ['model,data\nbert,imdb\ngpt2,sst2\n', 'model|data / bert|imdb / gpt2|sst2'],
  ['lr,opt\nauto,adam\n0.1,sgd\n', 'lr|opt / auto|adam / 0.1|sgd'],
  ['pooling\nmax\nmean\nsum\n', 'pooling / max / mean / sum'],
  ['a,b\n"#1",x\n2,#y\n', 'a|b / #1|x / 2|#y'],
  ['a,b\n"x\n# y",1\nz,2\n', 'a|b / x\n# y|1 / z|2'],
])('reads %j with no other note', async (content, table) => {
  expect(await read(content)).toEqual({ table, notes: [expect.stringMatching(/^t: Read/)] });
});

test.each([
  ['# rates, second try\nlr,tag\n1,a\n', 'lr|tag / 1|a', /Skipped line 1, above/],
  ['# people, unsorted\nname,team\nann,red\n', 'name|team / ann|red', /Skipped line 1, above/],
  ['#old,names\nlr,tag\n1,a\n', 'lr|tag / 1|a', /Skipped line 1, above/],
  ['# my samples\nname\nann\n', 'name / ann', /Skipped line 1, above/],
  ['Samples\nSample ID,Read file\ns1,a.fq\n', 'Sample ID|Read file / s1|a.fq', /Skipped line 1, above/],
  ['Run 7\n\n#id\tfile\ns1\ta.fq\n', 'id|file / s1|a.fq', /Skipped line 1, above/],
  ['a,b\n#N/A,1\n2,#REF!\n', 'a|b / #N/A|1 / 2|#REF!', /t:2: A spreadsheet's error.* lines 2, 3/],
  ['##format=1\n#CHROM\tPOS\nchr1\t5\n', 'CHROM|POS / chr1|5', /Skipped line 1, above/],
  ['#id\tgroup\n#q2:types\tcategorical\nann\tx\n', 'id|group / ann|x', /t:2: Skipped line 2,/],
  ['#id\tfile\n#s0\tz.fq\ns1\ta.fq\n', 'id|file / s1|a.fq', /t:2: Skipped line 2,/],
  ['a,b\n1,2\n\n#3,4\n# a remark\n5,6\n', 'a|b / 1|2 / 5|6', /t:4: Skipped lines 4, 5, which start with #/],
  ['a,b\n"x\ny",2\n#3,4\n', 'a|b / x\ny|2', /t:4: Skipped line 4,/],
  ['colour\nred\n#ff0000\n', 'colour / red / #ff0000', /t:3: Took line 3/],
  ['tag\n#ml\n#ai\n', 'tag / #ml / #ai', /t:2: Took lines 2, 3/],
  ['a,n\nx,1\n"Total",1\n', 'a|n / x|1 / Total|1', /t:3: .*"Total", may be a sum/],
  ['a,n\nx,1\ntotal,1\n', 'a|n / x|1 / total|1', /t:3: .*may be a sum/],
  ['a,n\nx,1\nMean,1\n', 'a|n / x|1 / Mean|1', /t:3: .*may be a sum/],
  ['a,n\nx,1\nExported today,\n', 'a|n / x|1 / Exported today|', /t:3: .*a footnote/],
  ['a,n\nx,few\ny,2\n', 'a|n / x|few / y|2', /t:2: .*second row of the header/],
  [
    '{"a": 1}\n{"a": null}\n{"a": "null"}\n',
    'a / 1 / null / null',
    /t:2: "a" is null, so the task gets the text null\./,
  ],
  ['{"a": 1}\n#{"a": 2}\n', 'a / 1', /Skipped the comments in line 2/],
])('reads %j with a note', async (content, table, note) => {
  expect(await read(content)).toEqual({
    table,
    notes: [expect.stringMatching(note), expect.stringMatching(/^t: Read/)],
  });
});

test.each([
  ['s1\ns2\ns3\n', /t:1: The table seems to have no header: "s1"/],
  ['SRR100\nSRR2000\n', /t:1: .*no header/],
  ['a.fastq.gz\nb.fastq.gz\n', /t:1: .*no header/],
  ['a.fq\n', /t:1: .*no header/],
  ['data/a.x\ndata/b.y\n', /t:1: .*no header/],
  ['/data/a\n/data/b\n', /t:1: .*no header/],
  ['1\n2\n', /t:1: .*no header/],
  ['2024-01-05\n2024-01-06\n', /t:1: .*no header/],
  ['0.1\t1\n0.2\t2\n', /t:1: .*no header/],
  ['ann,a.fq\nbob,b.fq\n', /t:1: .*no header/],
  ['# the files that came on Monday\na.fq\nb.fq\n', /t:2: .*no header/],
  ['a photo of a cat\na dog\n', /t:1: .*does not look like the name of one column/],
  ['lr seed\n0.1 1\n', /t:1: .*not spaces/],
  ['prompt\na cat, sitting\na dog, running\n', /t:2: This row has 2 values/],
  ['a,n\nx,1\nTotal,1\n', /t:3: This row, "Total", looks like a sum/],
  ['a,n\nx,1\nGrand total:\n\n', /t:3: .*looks like a sum/],
  ['Model,Data\nlr,batch\n0.1,32\n', /t:2: .*second row of the header/],
  ['Sample info,Read files\nid,fastq\ns1,a.fq\ns2,b.fq\n', /t:2: .*second row of the header/],
  ['Sample ID,Weight\nname,kg\nann,5\n', /t:2: .*second row of the header/],
  ['Sample ID,Weight\n,kg\nann,5\n', /t:2: .*second row of the header/],
  ['a,b\n1,2\na,b\n3,4\n', /t:3: This row repeats the header/],
  ['Sample ID,Sample.ID\nx,y\n', /t:1: .*would both be the variable Sample_ID/],
  ['{"a.b": 1, "a_b": 2}\n', /t:1: .*would both be the variable a_b/],
  ['a,b\n# x, "y\n1,2"\n3,4\n', /t:2: A quote in this comment/],
])('refuses %j', async (content, expected) => expect(await refusal(read(content))).toMatch(expected));
