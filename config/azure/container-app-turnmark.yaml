data_dir: /data
# The replicas share one dashboard, budget and deletion, and the scores outlast them.
store:
  url: ${env:DATABASE_URL}
  auth: managed_identity
  client_id: ${env:AZURE_CLIENT_ID}
# A replica with one vCPU has 4 GiB of disk, which the app shares. The store gets as much again as max_size.
retention:
  max_size: 512MiB
backlog:
  max_size: 1536MiB
health:
  listen: 0.0.0.0:13133
exporters:
  app_insights:
    connection_string: ${env:APPLICATIONINSIGHTS_CONNECTION_STRING}
    auth: managed_identity
    client_id: ${env:AZURE_CLIENT_ID}
judge:
  auth: managed_identity
  client_id: ${env:AZURE_CLIENT_ID}
