import type { Overview } from '../../protocol.ts';

export interface ViewProps {
  overview: Overview;
  /** What the address names after the view, such as a table. */
  subject: string;
  /** Changes when the data may have. */
  version: string;
  refresh(): void;
}
