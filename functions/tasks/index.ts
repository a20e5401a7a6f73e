import { resumeDeadLetters } from '../../shared/dead-letters/writer.ts';
import { readPush } from '../../shared/events/push.ts';
import { readBody } from '../../shared/http/body.ts';
import type { SluiceFunction } from '../../shared/http/handler.ts';
import { NO_CONTENT } from '../../shared/http/reply.ts';
import { resumeRetry } from '../../shared/retry/resume.ts';
import { runSweep } from '../../shared/sweep/sweep.ts';
import { isTask, runTask, unparkTask } from '../../shared/tasks/run.ts';

const HANDLERS = [resumeRetry, resumeDeadLetters, runSweep];

/** Runs retries and sweeps from Cloud Tasks, and takes the notifications of tasks that wait in Cloud Storage. */
export const tasks: SluiceFunction = (instance) => async (request, hold) => {
  const body = await readBody(request, hold);
  if (isTask(request)) await runTask(instance, HANDLERS, body, hold);
  else await unparkTask(instance, readPush(body, request.headers, Date.now).message.attributes.objectId ?? '');
  return NO_CONTENT;
};
