terraform {
  required_version = ">= 1.11"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }

  # Name the bucket with: terraform init -backend-config=bucket=NAME
  backend "gcs" {
    prefix = "sluice"
  }
}

module "sluice" {
  source = "../"

  # Each workspace reads the build of the environment with its name, so neither can be applied to another's state.
  build = "${path.root}/../../.sluice/build/${terraform.workspace}"

  # Nobody is told of an alert until this names them.
  alerts = { emails = [] }

  # Lets you ingest a window again after a bad deploy. Pub/Sub charges for the storage.
  # topic_retention_days = 3
}

output "sluice" {
  description = "Where to send data."
  value       = module.sluice
}
