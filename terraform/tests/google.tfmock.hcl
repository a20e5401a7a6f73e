mock_data "google_project" {
  defaults = { number = "1234" }
}

mock_data "google_storage_bucket" {
  defaults = { project_number = 5678 }
}

override_data {
  target = data.google_storage_project_service_account.own
  values = { email_address = "service-1234@gs-project-accounts.iam.gserviceaccount.com" }
}

mock_data "google_storage_project_service_account" {
  defaults = { email_address = "service-5678@gs-project-accounts.iam.gserviceaccount.com" }
}

mock_resource "google_secret_manager_secret_version" {
  defaults = { version = "1" }
}
