/** A protobuf Timestamp or Duration. */
export interface ProtoTime {
  seconds?: string | number;
  nanos?: number;
}

export function toProtoTime(ms: number): ProtoTime {
  return { seconds: Math.floor(ms / 1000), nanos: Math.floor((ms % 1000) * 1e6) };
}

export function fromProtoTime(time: ProtoTime | undefined): number | undefined {
  return time && Number(time.seconds ?? 0) * 1000 + Math.ceil((time.nanos ?? 0) / 1e6);
}
