# The image's own config, for a sidecar that shares its app's loopback. Mount yours over it.
data_dir: /data
health:
  listen: 0.0.0.0:13133
