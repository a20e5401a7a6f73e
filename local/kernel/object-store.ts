/** What an uploader may set on an object. */
export interface ObjectSettings {
  contentType?: string;
  contentEncoding?: string;
  contentDisposition?: string;
  contentLanguage?: string;
  cacheControl?: string;
  customTime?: string;
  metadata?: Record<string, string>;
}

/** An object's metadata, as the JSON API gives it. */
export interface StoredObject extends ObjectSettings {
  bucket: string;
  name: string;
  generation: string;
  metageneration: string;
  size: string;
  crc32c: string;
  md5Hash?: string;
  componentCount?: number;
  timeCreated: string;
  updated: string;
}

/** Cloud Storage as other services see it. A missing bucket throws NOT_FOUND. */
export interface ObjectStore {
  /** Sorted by name. */
  list(bucket: string, prefix: string): StoredObject[];
  stat(bucket: string, name: string): StoredObject | undefined;
  /** The file that holds the stored bytes, until the object is replaced or deleted. It has no extension. */
  pathOf(object: StoredObject): string;
  write(bucket: string, name: string, bytes: AsyncIterable<Buffer>, settings?: ObjectSettings): Promise<StoredObject>;
}
