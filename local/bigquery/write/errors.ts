import { ApiError } from '../../kernel/errors.ts';
import { protosOf } from '../../kernel/grpc.ts';

export const STORAGE_CLIENT = '@google-cloud/bigquery-storage';
const STORAGE_ERROR = 'google.cloud.bigquery.storage.v1.StorageError';
const TRAILER = `${STORAGE_ERROR.toLowerCase()}-bin`;

function encode(typeName: string, message: object): Buffer {
  const type = protosOf(STORAGE_CLIENT).lookupType(typeName);
  return Buffer.from(type.encode(type.fromObject(message)).finish());
}

/** An error as the `google.rpc.Status` of a response. */
export function rpcStatus({ code, message, trailers }: Pick<ApiError, 'code' | 'message' | 'trailers'>): object {
  const value = trailers[TRAILER];
  return { code, message, details: value ? [{ type_url: `type.googleapis.com/${STORAGE_ERROR}`, value }] : [] };
}

/** An error with a StorageError, in both of the trailers where clients look for one. */
export function storageError(
  status: ApiError['status'],
  code: string,
  entity: string,
  message: string,
  detail = message,
): ApiError {
  const error = new ApiError(status, `${message} Entity: ${entity}`, {
    trailers: { [TRAILER]: encode(STORAGE_ERROR, { code, entity, errorMessage: detail }) },
  });
  error.trailers['grpc-status-details-bin'] = encode('google.rpc.Status', rpcStatus(error));
  return error;
}
