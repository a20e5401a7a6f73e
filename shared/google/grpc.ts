import { type CallCredentials, Client, credentials, Metadata } from '@grpc/grpc-js';
import { MiB } from '../limits.ts';
import { MINUTE } from '../runtime/durations.ts';
import type { Access } from './access.ts';

// The calls that carry rows go straight over gRPC: the generated clients are slow to load and copy every message.

/** A connection of its own to one of Google's services, or to the local cloud. */
export function openChannel({ local, userAgent }: Access, service: string): Client {
  return new Client(
    local?.grpc ?? `${service}.googleapis.com:443`,
    local ? credentials.createInsecure() : credentials.createSsl(),
    {
      'grpc.primary_user_agent': userAgent,
      'grpc.use_local_subchannel_pool': 1,
      'grpc.enable_retries': 0,
      'grpc.enable_channelz': 0,
      'grpc.max_reconnect_backoff_ms': 5_000,
      'grpc.max_receive_message_length': 64 * MiB,
      'grpc.keepalive_time_ms': MINUTE,
    },
  );
}

export function signedBy(access: Access): CallCredentials {
  const sign = async (): Promise<Metadata> =>
    Metadata.fromHttp2Headers(Object.fromEntries(await (await access.auth()).getRequestHeaders()));
  return credentials.createFromMetadataGenerator((_, done) => {
    sign().then((headers) => done(null, headers), done);
  });
}

/** The header by which Google's front end finds the region of a resource. */
export function routedTo(field: string, resource: string): Metadata {
  const metadata = new Metadata();
  metadata.set('x-goog-request-params', `${field}=${encodeURIComponent(resource)}`);
  return metadata;
}
