import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf } from '../errors.ts';
import { stringifyJson } from '../json/stringify.ts';
import { Admission, type Hold, OverloadedError } from '../pipeline/admission.ts';
import type { Instance } from '../runtime/instance.ts';
import { HttpError, type Reply } from './reply.ts';

/** Answers one request. `hold` is released when it has. */
export type Handler = (request: IncomingMessage, hold: Hold) => Promise<Reply>;

/** A deployed function: it gets its instance once, and then requests. */
export type SluiceFunction = (instance: Instance) => Handler;

/** Adapts a function to the Functions Framework. Whatever it throws asks the sender to try again, and shows no internals. */
export function listenerOf(
  instance: Instance,
  start: SluiceFunction,
): (request: IncomingMessage, response: ServerResponse) => void {
  const handler = start(instance);
  const admission = instance.get(Admission);
  return (request, response) => {
    const hold = admission.hold();
    const send = ({ status, body, headers }: Reply): void => {
      hold.release();
      // The rest of a refused body is not worth reading.
      if (!request.complete) response.setHeader('connection', 'close');
      if (body) response.setHeader('content-type', 'application/json').setHeader('x-content-type-options', 'nosniff');
      if (!response.headersSent) response.writeHead(status, headers).end(body && stringifyJson(body));
    };
    handler(request, hold).then(send, (error) => send(replyTo(error, instance)));
  };
}

function replyTo(error: unknown, instance: Instance): Reply {
  if (error instanceof HttpError)
    return { status: error.status, body: { error: error.message }, headers: error.headers };
  if (error instanceof OverloadedError)
    instance.log({ severity: 'WARNING', event: 'overloaded', message: error.message });
  else
    instance.log({
      severity: 'ERROR',
      event: 'source-refused',
      message: `A request failed, and its sender must try again: ${messageOf(error)}`,
    });
  return {
    status: 503,
    body: { error: 'The request could not be stored. Send it again.' },
    headers: { 'retry-after': '10' },
  };
}
