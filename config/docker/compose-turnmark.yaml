data_dir: /data
# Every Turnmark with this store shows the same dashboard and shares one budget. Without it, SQLite in /data is used.
store:
  url: postgres://turnmark:${env:POSTGRES_PASSWORD}@postgres/turnmark
  # The database is reachable only from the project's own network.
  tls: false
# These ports are not published, so only the project's own containers reach them.
receivers:
  http: { listen: '0.0.0.0:4318', token: none }
  grpc: { listen: '0.0.0.0:4317', token: none }
admin:
  listen: 0.0.0.0:4380
  token: ${env:TURNMARK_ADMIN_TOKEN}
health:
  listen: 0.0.0.0:13133
