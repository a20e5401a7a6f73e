import { runTidying } from '../../shared/files/after-load.ts';
import { readFileEvent } from '../../shared/files/event.ts';
import { announceFile, runIntake } from '../../shared/files/intake.ts';
import { readBody } from '../../shared/http/body.ts';
import type { SluiceFunction } from '../../shared/http/handler.ts';
import { NO_CONTENT } from '../../shared/http/reply.ts';
import { resumeHistory } from '../../shared/loads/history.ts';
import { followLoads } from '../../shared/loads/lane.ts';
import { isTask, runTask } from '../../shared/tasks/run.ts';

const HANDLERS = [runIntake, followLoads, runTidying, resumeHistory];

/** Takes the events of new objects, and the tasks that read them and follow their load jobs. */
export const files: SluiceFunction = (instance) => async (request, hold) => {
  const body = await readBody(request, hold);
  if (isTask(request)) await runTask(instance, HANDLERS, body, hold);
  else {
    const event = await readFileEvent(instance, body, request.headers);
    if (event) await announceFile(instance, event);
  }
  return NO_CONTENT;
};
