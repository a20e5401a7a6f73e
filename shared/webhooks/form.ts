import { stringifyJson } from '../json/stringify.ts';
import { isJsonObject } from '../json/value.ts';
import { Refusal } from '../pipeline/outcome.ts';
import { tryParse } from '../pipeline/read-message.ts';

const MOST_FIELDS = 10_000;
const TOO_MANY = new Refusal('too-large', `The form has more than ${MOST_FIELDS} fields. Send JSON instead.`);
const NOT_UTF8 = new Refusal('invalid-json', "The form's text is not UTF-8. Have the sender encode it so.");
/** curl and others call every body a form unless they are told otherwise. */
const STARTS_AS_FORM = /^[^\s{["=\uFEFF][^\n"=]*=/;

/** A form-encoded body as JSON, which is what retries and replays read. Any other body is given back as it is. */
export function formAsJson(body: Buffer): Buffer | Refusal {
  if (!STARTS_AS_FORM.test(body.toString('utf8', 0, 1024))) return body;
  const text = body.toString().trimEnd();
  const pairs = text.split('&', MOST_FIELDS + 1);
  if (pairs.length > MOST_FIELDS) return TOO_MANY;

  const fields = new Map<string, unknown[]>();
  for (const pair of pairs.filter(Boolean)) {
    const [name = ''] = pair.split('=', 1);
    const [key, value] = [name, pair.slice(name.length + 1)].map(decode);
    if (key === undefined || value === undefined) return NOT_UTF8;
    if (key === 'payload' && pairs.length === 1) return Buffer.from(value);
    fields.get(key)?.push(value) ?? fields.set(key, [key === 'payload' ? nested(value) : value]);
  }
  const entries = Array.from(fields, ([key, values]) => [key, values.length === 1 ? values[0] : values]);
  return Buffer.from(stringifyJson(Object.fromEntries(entries)));
}

/** `URLSearchParams` would silently replace what is not UTF-8, and takes gigabytes for a large value. */
function decode(text: string): string | undefined {
  try {
    if (text.includes('\uFFFD')) return undefined;
    return decodeURIComponent(text.replaceAll('+', ' ').replace(/%(?![\da-f]{2})/gi, '%25'));
  } catch {
    return undefined;
  }
}

function nested(text: string): unknown {
  const value = tryParse(text);
  return isJsonObject(value) && !(value instanceof Refusal) ? value : text;
}
