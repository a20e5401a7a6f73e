import { posix } from 'node:path';
import { type Archive, damaged } from './archive.ts';
import { builtInCode, type NumberFormat, numberFormat } from './number-formats.ts';

export interface Sheet {
  name: string;
  path: string;
  hidden: boolean;
}

/** What a sheet's cells refer to, and the list of sheets. */
export interface Workbook {
  archive: Archive;
  sheets: Sheet[];
  strings: string[];
  /** By a cell's style number. */
  formats: NumberFormat[];
}

interface Relationship {
  id: string;
  kind: string;
  path: string;
}

/** Gathers the text of a cell or shared string, which may come in several styled runs. */
export class TextCollector {
  private gathered = '';
  private inText = false;
  /** Japanese workbooks store a pronunciation beside the text. */
  private inPhonetics = false;

  mark(name: string, isOpen: boolean): void {
    if (name === 't' || name === 'v') this.inText = isOpen;
    else if (name === 'rPh') this.inPhonetics = isOpen;
  }

  add(text: string): void {
    if (this.inText && !this.inPhonetics) this.gathered += text;
  }

  /** `_x000D_` is how a workbook writes a character that XML cannot hold. */
  take(): string {
    const text = this.gathered;
    this.gathered = '';
    return text.replace(/_x([\dA-F]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
  }
}

async function relationshipsOf(archive: Archive, part: string): Promise<Relationship[]> {
  const folder = posix.dirname(part);
  const relationships: Relationship[] = [];
  await archive.read(posix.join(folder, '_rels', `${posix.basename(part)}.rels`), {
    open(name, { Id = '', Type = '', Target = '' }) {
      if (name !== 'Relationship') return;
      relationships.push({ id: Id, kind: posix.basename(Type), path: posix.resolve('/', folder, Target).slice(1) });
    },
  });
  return relationships;
}

async function readStrings(archive: Archive, path: string): Promise<string[]> {
  const strings: string[] = [];
  const collector = new TextCollector();
  await archive.read(path, {
    open: (name) => collector.mark(name, true),
    text: (text) => collector.add(text),
    close: (name) => (name === 'si' ? strings.push(collector.take()) : collector.mark(name, false)),
  });
  return strings;
}

async function readFormats(archive: Archive, path: string, is1904: boolean): Promise<NumberFormat[]> {
  const codes = new Map<string, string>();
  const formats: NumberFormat[] = [];
  let inCellStyles = false;
  await archive.read(path, {
    open(name, { numFmtId = '0', formatCode = '' }) {
      if (name === 'numFmt') codes.set(numFmtId, formatCode);
      else if (name === 'cellXfs') inCellStyles = true;
      else if (name === 'xf' && inCellStyles) {
        formats.push(numberFormat(codes.get(numFmtId) ?? builtInCode(Number(numFmtId)), is1904));
      }
    },
    close(name) {
      if (name === 'cellXfs') inCellStyles = false;
    },
  });
  return formats;
}

export async function readWorkbook(archive: Archive): Promise<Workbook> {
  const main = (await relationshipsOf(archive, '')).find(({ kind }) => kind === 'officeDocument');
  if (!main) throw damaged('it has no main part');
  const parts = await relationshipsOf(archive, main.path);
  const sheets: Sheet[] = [];
  let is1904 = false;
  await archive.read(main.path, {
    open(name, attributes) {
      if (name === 'workbookPr') is1904 ||= attributes.date1904 === '1' || attributes.date1904 === 'true';
      if (name !== 'sheet') return;
      const id = Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1];
      const path = parts.find((part) => part.id === id)?.path;
      if (!path) throw damaged(`sheet "${attributes.name}" is missing`);
      sheets.push({ name: attributes.name ?? '', path, hidden: /hidden/i.test(attributes.state ?? '') });
    },
  });
  if (sheets.length === 0) throw damaged('it has no sheet');
  const [strings, styles] = ['sharedStrings', 'styles'].map((kind) => parts.find((part) => part.kind === kind));
  return {
    archive,
    sheets,
    strings: strings ? await readStrings(archive, strings.path) : [],
    formats: styles ? await readFormats(archive, styles.path, is1904) : [],
  };
}
