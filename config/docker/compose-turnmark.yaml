data_dir: /data
# These ports are not published, so only the project's own containers reach them.
receivers:
  http: { listen: '0.0.0.0:4318', token: none }
  grpc: { listen: '0.0.0.0:4317', token: none }
admin:
  listen: 0.0.0.0:4380
  token: ${env:TURNMARK_ADMIN_TOKEN}
health:
  listen: 0.0.0.0:13133
