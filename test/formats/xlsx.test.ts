import { describe, expect, it } from 'vitest';
import { read, refusal, workbook, zip } from './samples.ts';

const TABLE = [
  ['id', 'name'],
  [1, 'Zoë'],
  [2, '東京'],
];
const ROWS = [
  { id: 1, name: 'Zoë' },
  { id: 2, name: '東京' },
];
const styled = (style: number, value: number) => `<c s="${style}"><v>${value}</v></c>`;
const holding = (cell: string | number, properties?: string) =>
  workbook(
    {
      data: [
        ['n', 'v'],
        [1, cell],
      ],
    },
    properties,
  );

describe('a workbook', () => {
  it.each([
    ['<c><v>1.1000000000000001</v></c>', 'FLOAT64', 1.1],
    [1.234, 'FLOAT64', 1.234],
    [styled(1, 45306), 'DATE', '2024-01-15'],
    [styled(1, 59), 'DATE', '1900-02-28'],
    [styled(2, 45306.354166666664), 'DATETIME', '2024-01-15T08:30:00'],
    [styled(3, 0.75), 'TIME', '18:00:00'],
    [styled(4, 731), 'STRING', '00731'],
    [styled(5, 12), 'NUMERIC', 12],
    ['<c t="b"><v>1</v></c>', 'BOOL', true],
    ['<c><f>1+1</f><v>2</v></c>', 'NUMERIC', 2],
    ['<c t="str"><f>""</f><v/></c>', undefined, null],
    ['<c t="e"><v>#DIV/0!</v></c>', 'STRING', '#DIV/0!'],
    ['<c t="inlineStr"><is><r><t>a_x000D_</t></r><r><t>b</t></r><rPh><t>c</t></rPh></is></c>', 'STRING', 'a\rb'],
  ])('reads %s as %s', async (cell, type, value) => {
    const { types, rows } = await read('a.xlsx', holding(cell));
    expect([types.v, rows]).toEqual([type, [{ n: 1, v: value }]]);
  });

  it('counts days from 1904 where it says so', async () => {
    expect((await read('a.xlsx', holding(styled(1, 1), 'date1904="1"'))).rows[0]?.v).toBe('1904-01-02');
  });

  it('gives the table between titles and notes, with its row numbers', async () => {
    const file = await read('a.xlsx', workbook({ data: [['Our people'], [], ...TABLE, [], ['Checked in May']] }));
    expect(file).toMatchObject({ rows: ROWS, lines: [4, 5], notes: ['Our people', 'Checked in May'] });
  });

  it('passes over empty, hidden and cover sheets', async () => {
    const file = workbook({
      cover: [['Read me']],
      empty: [],
      _lookup: [
        ['a', 'b'],
        [1, 2],
      ],
      data: TABLE,
    });
    expect((await read('a.xlsx', file)).rows).toEqual(ROWS);
  });

  it('with two tables needs `sheet`', async () => {
    const file = workbook({ may: TABLE.slice(0, 2), june: TABLE });
    expect((await refusal('a.xlsx', file)).message).toContain('"june". Set `sheet`');
    for (const sheet of ['June', 2]) expect((await read('a.xlsx', file, { sheet })).rows).toEqual(ROWS);
    expect((await refusal('a.xlsx', file, { sheet: 'july' })).message).toContain('Set `sheet`');
  });

  it.each([
    [/truncated/, () => workbook({ data: TABLE }).subarray(0, -30)],
    [/password/, () => Buffer.from('d0cf11e0a1b11ae1', 'hex')],
    [/no saved result/, () => holding('<c><f>1+1</f><v/></c>')],
    [/text that is missing/, () => holding('<c t="s"><v>99</v></c>')],
    [/16384 columns/, () => holding('<c r="XFD2"><v>1</v></c>')],
    [/nested/, () => holding(`<c>${'<a>'.repeat(300)}`)],
    [/A cell of the workbook is larger/, () => holding('x'.repeat(17 << 20))],
    [/Once inflated/, () => zip({ part: 'small' }, 2 ** 31)],
  ])('is refused with %s', async (cause, make) => {
    expect((await refusal('a.xlsx', make())).message).toMatch(cause);
  });

  it('is refused or read right, whichever byte is damaged', async () => {
    const file = workbook({ data: TABLE });
    for (let at = 0; at < file.length; at += 7) {
      const damaged = Buffer.from(file);
      damaged[at] ^= 0x10;
      const outcome = await read('a.xlsx', damaged).then(
        ({ rows }) => rows,
        ({ name }) => name,
      );
      expect([ROWS, 'FileRefusal']).toContainEqual(outcome);
    }
  });
});
