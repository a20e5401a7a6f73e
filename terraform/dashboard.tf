locals {
  own_services      = "monitored_resource=\"cloud_run_revision\", service_name=~\"${local.prefix}(${join("|", keys(local.functions))})\""
  own_subscriptions = "monitored_resource=\"pubsub_subscription\", subscription_id=~\"${join("|", keys(local.deployment.subscriptions))}\""
  rows_a_second     = { for count, total in local.totals : count => "sum by (route) (rate(${format(total, "")}[$${__interval}]))" }

  charts = [
    ["Rows written a second", local.rows_a_second.written],
    ["Dead letters a second", local.rows_a_second.dead],
    ["Values rescued a second", local.rows_a_second.rescued],
    ["Rows going to retries a second, less those coming back", local.rows_a_second.retrying],
    ["Oldest waiting message, in seconds", "max by (subscription_id) (pubsub_googleapis_com:subscription_oldest_unacked_message_age{${local.own_subscriptions}})"],
    ["Waiting messages", "sum by (subscription_id) (pubsub_googleapis_com:subscription_num_undelivered_messages{${local.own_subscriptions}})"],
    ["Waiting tasks", "sum(cloudtasks_googleapis_com:queue_depth{monitored_resource=\"cloud_tasks_queue\", queue_id=\"${local.prefix}queue\"})"],
    ["Warnings and errors", "sum by (event) (increase(logging_googleapis_com:user_${google_logging_metric.problems.name}{monitored_resource=\"cloud_run_revision\"}[$${__interval}]))"],
    ["Requests a second", "sum by (service_name, response_code_class) (rate(run_googleapis_com:request_count{${local.own_services}}[$${__interval}]))"],
    ["Instances", "sum by (service_name) (run_googleapis_com:container_instance_count{${local.own_services}})"],
  ]
}

resource "google_monitoring_dashboard" "overview" {
  project = local.project

  dashboard_json = jsonencode({
    displayName = local.labels.sluice
    gridLayout = {
      columns = "2"
      widgets = [
        for chart in local.charts : {
          title   = chart[0]
          xyChart = { dataSets = [{ plotType = "LINE", targetAxis = "Y1", timeSeriesQuery = { prometheusQuery = chart[1] } }] }
        }
      ]
    }
  })
}
