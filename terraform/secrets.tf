locals {
  secrets = toset(flatten([for function in local.deployment.functions : function.secrets]))
}

resource "google_secret_manager_secret" "secret" {
  for_each = local.secrets

  project   = local.project
  secret_id = "${local.prefix}${each.key}"
  labels    = local.labels

  replication {
    user_managed {
      replicas {
        location = local.region
      }
    }
  }

  depends_on = [google_project_service.api]
}

# A function cannot start without a version. This one is unguessable, and being write-only is in no plan or state.
resource "google_secret_manager_secret_version" "first" {
  for_each = local.secrets

  secret                 = google_secret_manager_secret.secret[each.key].id
  secret_data_wo         = sha256("${uuid()}${uuid()}")
  secret_data_wo_version = 1

  lifecycle {
    # It is disabled once it has been rotated out.
    ignore_changes = [enabled]
  }
}
