import { defineConfig, presets } from 'bq-sluice';

export default defineConfig({
  routes: [
    // Every event, whole, in a table for its kind: github_push, github_pull_request and so on.
    presets.github(),
    // A second route on the same URL gives a narrow table with a row for each commit.
    presets.github({
      name: 'commits',
      table: 'commits',
      filter: ({ attributes }) => attributes['x-github-event'] === 'push',
      transform: ({ body }) =>
        body.commits.map((commit: Commit) => ({
          repository: body.repository.full_name,
          ref: body.ref,
          sha: commit.id,
          author: commit.author.username,
          title: commit.message.split('\n')[0],
          committed_at: commit.timestamp,
        })),
    }),
  ],
});

interface Commit {
  id: string;
  message: string;
  timestamp: string;
  author: { username?: string };
}
