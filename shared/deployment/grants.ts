import type { Config } from '../config/config.ts';
import { parseObjectUri } from '../google/storage.ts';
import { schemaFilesOf } from '../schema/schema-files.ts';
import type { Deployment, FunctionName } from './deployment.ts';
import { type Plan, planResources } from './plan.ts';

/** One of Sluice's service accounts, everyone, or Google's agent for Pub/Sub or for a bucket. */
export type Grantee = FunctionName | 'invoker' | 'build' | 'public' | 'pubsub' | `storage/${string}`;

export type ResourceKind =
  | 'project'
  | 'dataset'
  | 'bucket'
  | 'topic'
  | 'subscription'
  | 'queue'
  | 'secret'
  | 'account'
  | 'function'
  | 'repository';

export interface Grant {
  to: Grantee;
  role: string;
  kind: ResourceKind;
  /** The resource's short name. A topic's is `projects/P/topics/T`, and a dataset's `project.dataset`. */
  on: string;
  /** An IAM condition that narrows the grant. */
  condition?: string;
}

/** Who may do what in a deployment. Terraform grants exactly this, and `sluice doctor` checks it. */
export function planGrants(config: Config, deployment: Deployment): Grant[] {
  const plan = planResources(config, deployment);
  const grants = [
    ...plan.functions.flatMap((name) => functionGrants(name, servedBy(name, config, deployment), deployment)),
    ...deliveryGrants(plan, deployment),
    ...buildGrants(deployment),
  ];
  return [...new Map(grants.map((grant) => [JSON.stringify(grant), grant])).values()];
}

/** A config with only the routes whose rows pass through a function. */
function servedBy(name: FunctionName, config: Config, deployment: Deployment): Config {
  const routes = config.routes.filter((route) =>
    planResources({ ...config, routes: [route] }, deployment).functions.includes(name),
  );
  return { ...config, routes };
}

function* grantsOf(
  name: FunctionName,
  config: Config,
  deployment: Deployment,
): Generator<[string, ResourceKind, string]> {
  const plan = planResources(config, deployment);
  for (const { project, dataset } of plan.datasets) yield ['bigquery.dataEditor', 'dataset', `${project}.${dataset}`];
  // Any function may book a task in the invoker's name, and keep tasks and dead letters in the staging bucket.
  yield ['cloudtasks.enqueuer', 'queue', deployment.own('queue')];
  yield ['iam.serviceAccountUser', 'account', deployment.own('invoker')];
  yield ['storage.objectUser', 'bucket', plan.stagingBucket];
  if (name === 'tasks') yield ['bigquery.jobUser', 'project', deployment.project];
  if (name === 'files') {
    for (const { from } of config.routes)
      if ('bucket' in from) yield ['bigquery.jobUser', 'project', from.project ?? deployment.project];
    for (const { name: bucket, tidied } of plan.buckets)
      yield [tidied ? 'storage.objectUser' : 'storage.objectViewer', 'bucket', bucket];
    // A load job also reads the settings of the bucket that it loads from.
    for (const bucket of [plan.stagingBucket, ...plan.buckets.map((landing) => landing.name)])
      yield ['storage.legacyBucketReader', 'bucket', bucket];
  }
  for (const file of schemaFilesOf(config))
    if (file.startsWith('gs://')) yield ['storage.objectViewer', 'bucket', parseObjectUri(file).bucket];
  for (const subscription of plan.subscriptions)
    if (subscription.isPull && subscription.consumer === name)
      yield ['pubsub.subscriber', 'subscription', subscription.name];
  for (const secret of plan.secrets)
    if (secret.function === name) yield ['secretmanager.secretAccessor', 'secret', deployment.own(secret.variable)];
}

function functionGrants(name: FunctionName, config: Config, deployment: Deployment): Grant[] {
  return Array.from(grantsOf(name, config, deployment), ([role, kind, on]) => grant(name, role, kind, on));
}

/** What Google's own services need to bring input to the functions. */
function deliveryGrants({ functions, subscriptions, notifications }: Plan, deployment: Deployment): Grant[] {
  return [
    ...functions.map((name) =>
      grant(name === 'webhook' ? 'public' : 'invoker', 'run.invoker', 'function', deployment.own(name)),
    ),
    grant('pubsub', 'iam.serviceAccountTokenCreator', 'account', deployment.own('invoker')),
    ...subscriptions.flatMap(({ name, deadLetterTopic }) =>
      deadLetterTopic === undefined
        ? []
        : [
            grant('pubsub', 'pubsub.subscriber', 'subscription', name),
            grant('pubsub', 'pubsub.publisher', 'topic', deadLetterTopic),
          ],
    ),
    ...notifications.map(({ bucket, topic }) => grant(`storage/${bucket}`, 'pubsub.publisher', 'topic', topic)),
  ];
}

function buildGrants(deployment: Deployment): Grant[] {
  return [
    grant('build', 'logging.logWriter', 'project', deployment.project),
    grant('build', 'artifactregistry.writer', 'repository', deployment.own('functions')),
    {
      // Cloud Functions copies each archive to a bucket of its own, which does not exist before the first build.
      ...grant('build', 'storage.objectViewer', 'project', deployment.project),
      condition: ['gcf-v2-sources-', 'gcf-v2-uploads-', 'run-sources-']
        .map((bucket) => `resource.name.startsWith("projects/_/buckets/${bucket}")`)
        .join(' || '),
    },
  ];
}

function grant(to: Grantee, role: string, kind: ResourceKind, on: string): Grant {
  return { to, role: `roles/${role}`, kind, on };
}
