data_dir: /data
# A replica with one vCPU has 4 GiB of disk, which the app shares.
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
