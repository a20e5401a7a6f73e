import type { IncomingMessage } from 'node:http';

/** A web page can reach loopback, directly or by rebinding its own host name, but cannot forge these headers. */
export function isForeign({ headers: { host = '', origin } }: IncomingMessage): boolean {
  return !/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) || (origin !== undefined && origin !== `http://${host}`);
}
