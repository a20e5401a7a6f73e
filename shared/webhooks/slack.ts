import { stringifyJson } from '../json/stringify.ts';
import { isJsonObject } from '../json/value.ts';
import { tryParse } from '../pipeline/read-message.ts';

/**
 * Slack proves a new URL with a challenge. Its bodies hold credentials, which are removed: the app's verification token
 * in all of them, and a bot's access token in those of a workflow step.
 */
export function readSlack(json: Buffer): { challenge: string } | Buffer {
  const value = tryParse(json.toString());
  if (!isJsonObject(value)) return json;
  if (value.type === 'url_verification' && typeof value.challenge === 'string') return { challenge: value.challenge };
  const event = isJsonObject(value.event) ? value.event : {};
  if ((value.token ?? value.bot_access_token ?? event.bot_access_token) === undefined) return json;
  delete value.token;
  delete value.bot_access_token;
  delete event.bot_access_token;
  return Buffer.from(stringifyJson(value));
}
