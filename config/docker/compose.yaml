# An app with Turnmark beside it. See docs/deployment.md.
name: turnmark

services:
  turnmark:
    build: ../..
    image: turnmark
    restart: unless-stopped
    # Docker's default of 10 s would cut the drain short.
    stop_grace_period: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    mem_limit: 512m
    environment:
      TURNMARK_ADMIN_TOKEN: ${TURNMARK_ADMIN_TOKEN:?Choose a token for the dashboard}
      APPLICATIONINSIGHTS_CONNECTION_STRING:
      TURNMARK_JUDGE_BASE_URL:
      TURNMARK_JUDGE_MODEL:
      TURNMARK_JUDGE_API_KEY:
    ports: ['127.0.0.1:4380:4380']
    volumes:
      - ./compose-turnmark.yaml:/etc/turnmark/turnmark.yaml:ro
      - data:/data

  app:
    image: ${APP_IMAGE:?Name your app's image}
    environment:
      OTEL_EXPORTER_OTLP_ENDPOINT: http://turnmark:4318
      OTEL_EXPORTER_OTLP_PROTOCOL: http/protobuf
    depends_on:
      turnmark:
        condition: service_healthy

volumes:
  data:
