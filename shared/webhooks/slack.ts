import { stringifyJson } from '../json/stringify.ts';
import { isJsonObject } from '../json/value.ts';
import { tryParse } from '../pipeline/read-message.ts';

/** Slack proves a new URL with a challenge, and puts the app's verification token, a credential, in every body. */
export function readSlack(json: Buffer): { challenge: string } | Buffer {
  const value = tryParse(json.toString());
  if (!isJsonObject(value)) return json;
  if (value.type === 'url_verification' && typeof value.challenge === 'string') return { challenge: value.challenge };
  const { token, ...rest } = value;
  return token === undefined ? json : Buffer.from(stringifyJson(rest));
}
