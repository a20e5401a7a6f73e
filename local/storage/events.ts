import type { Kernel } from '../kernel/index.ts';
import type { Journal } from '../kernel/journal.ts';
import type { StoredObject } from '../kernel/object-store.ts';
import type { Broker } from '../pubsub/broker.ts';
import type { Resources } from '../resources.ts';
import { toResource } from './resource.ts';

type Watcher = NonNullable<Resources['notifications']>[number];

export interface Finalized {
  object: StoredObject;
  overwroteGeneration?: string;
}

/** Announces new objects. A trigger is a topic with a push subscription, as it is in Eventarc. */
export class FinalizeEvents {
  readonly #kernel: Kernel;
  readonly #broker: Broker;
  readonly #watchers: Journal<Watcher[]>;

  constructor(kernel: Kernel, broker: Broker) {
    this.#kernel = kernel;
    this.#broker = broker;
    this.#watchers = kernel.folder.journal('bucket-watchers');
  }

  provision({ triggers, notifications }: Resources): void {
    if (notifications) {
      for (const { topic } of notifications) this.#broker.find('topics', topic);
      this.#watchers.set('notifications', notifications);
    }
    if (!triggers) return;
    const specs = triggers.map(({ bucket, url, ackDeadlineSeconds }, index) => {
      const topic = `eventarc-${bucket}`;
      const rank = triggers.slice(0, index).filter((other) => other.bucket === bucket).length;
      this.#broker.ensureTopic(topic);
      const retry = { minSeconds: 10, maxSeconds: 600 };
      return { bucket, topic, name: `${topic}-${rank}`, pushUrl: url, ackDeadlineSeconds, retry };
    });
    this.#broker.provision('eventarc', specs);
    this.#watchers.set('triggers', [
      ...new Map(specs.map(({ bucket, topic }) => [bucket, { bucket, topic }])).values(),
    ]);
  }

  announce({ object, overwroteGeneration }: Finalized): void {
    const { bucket, name, generation, timeCreated } = object;
    const data = Buffer.from(JSON.stringify(toResource(object))).toString('base64');
    const publish = (kind: string, attributesOf: (index: number) => Record<string, string>): void => {
      for (const [index, watcher] of (this.#watchers.get(kind) ?? []).entries()) {
        if (watcher.bucket !== bucket || !name.startsWith(watcher.prefix ?? '')) continue;
        // Storage's duplicates are separate messages, each with its own id.
        const target = { service: 'storage', method: 'finalize', resource: `${bucket}/${name}` } as const;
        const message = { data, attributes: attributesOf(index) };
        this.#broker.publish(
          watcher.topic,
          this.#kernel.faults.pick(target, ['repeat']) ? [message, message] : [message],
        );
      }
    };
    publish('notifications', (index) => ({
      eventType: 'OBJECT_FINALIZE',
      bucketId: bucket,
      objectId: name,
      objectGeneration: generation,
      eventTime: timeCreated,
      payloadFormat: 'JSON_API_V1',
      notificationConfig: `projects/_/buckets/${bucket}/notificationConfigs/${index + 1}`,
      ...(overwroteGeneration && { overwroteGeneration }),
    }));
    publish('triggers', () => ({
      'ce-specversion': '1.0',
      'ce-type': 'google.cloud.storage.object.v1.finalized',
      'ce-source': `//storage.googleapis.com/projects/_/buckets/${bucket}`,
      'ce-subject': `objects/${encodeURI(name.toWellFormed())}`,
      'ce-bucket': bucket,
      'ce-time': timeCreated,
    }));
  }
}
