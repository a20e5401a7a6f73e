import type { Kernel } from '../kernel/index.ts';
import type { ObjectStore } from '../kernel/object-store.ts';
import type { Broker } from '../pubsub/broker.ts';
import type { Resources } from '../resources.ts';
import { serveCopies } from './copy-api.ts';
import { FinalizeEvents } from './events.ts';
import { serveObjects } from './object-api.ts';
import { Store } from './store.ts';
import { serveUploads } from './upload-api.ts';

export function startStorage(
  kernel: Kernel,
  broker: Broker,
): { objects: ObjectStore; provision(resources: Resources): void } {
  const events = new FinalizeEvents(kernel, broker);
  const store = new Store(kernel, events);
  serveUploads(kernel, store);
  serveObjects(kernel, store);
  serveCopies(kernel, store);
  return {
    objects: store,
    provision(resources) {
      const { buckets = [], triggers = [], notifications = [] } = resources;
      for (const bucket of buckets) store.ensureBucket(bucket);
      for (const { bucket } of [...triggers, ...notifications]) store.bucket(bucket);
      events.provision(resources);
    },
  };
}
