import { messageOf } from '../../shared/errors.ts';
import { readPush } from '../../shared/events/push.ts';
import { readBody } from '../../shared/http/body.ts';
import type { SluiceFunction } from '../../shared/http/handler.ts';
import { HttpError, NO_CONTENT } from '../../shared/http/reply.ts';
import { parseJson } from '../../shared/json/parse.ts';
import type { JsonObject } from '../../shared/json/value.ts';
import { answerCall } from '../../shared/operations/call.ts';
import { bookErrand, runErrand } from '../../shared/operations/task.ts';
import { digest } from '../../shared/runtime/digest.ts';
import { isTask, runTask } from '../../shared/tasks/run.ts';

/** Runs operations. A caller over HTTP gets the result; a Pub/Sub message or a schedule's firing becomes a task. */
export const jobs: SluiceFunction = (instance) => async (request, hold) => {
  const { headers } = request;
  const bytes = await readBody(request, hold);
  if (isTask(request)) {
    await runTask(instance, [runErrand], bytes, hold);
    return NO_CONTENT;
  }
  const body = readJson(bytes);
  const firedAt = Date.parse(`${headers['x-cloudscheduler-scheduletime']}`);
  if (firedAt) {
    // A firing that is delivered twice has the same time, and so the same id.
    const id = `sluice_${digest(`${headers['x-cloudscheduler-jobname']} ${firedAt}`)}`;
    const what = typeof body.schedule === 'string' ? { schedule: body.schedule } : { request: bytes.toString() };
    await bookErrand(instance, { id, time: firedAt, since: firedAt, ...what });
  } else if ('message' in body) {
    const { id, publishedAt: time, data } = readPush(bytes, headers, Date.now).message;
    await bookErrand(instance, {
      id: `sluice_${digest(`${id} ${time}`)}`,
      time,
      since: time,
      request: data.toString(),
    });
  } else return answerCall(instance, body);
  return NO_CONTENT;
};

function readJson(bytes: Buffer): JsonObject {
  try {
    return Object(parseJson(new TextDecoder().decode(bytes)));
  } catch (error) {
    throw new HttpError(400, `POST a JSON object with an "operation". This body is not JSON: ${messageOf(error)}`);
  }
}
