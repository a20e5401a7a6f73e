// A CommonJS file, because an ES module cannot name the namespace that Google's CommonJS declarations export by default.
export type { default as Rest } from '@google-cloud/bigquery/build/src/types.js';
