import { zipSync } from 'fflate';
import type { Bundle } from './bundle.ts';

/** A zip holds local times, so this is the same in every time zone. */
const FIXED_TIME = new Date(2000, 0, 1);

/** Zips a bundle. The compressor is JavaScript, so the bytes do not depend on the zlib of one version of Node. */
export function archiveOf(bundle: Bundle): Uint8Array {
  return zipSync(bundle, { mtime: FIXED_TIME });
}
