# An app with Turnmark beside it, and PostgreSQL as its store. See docs/deployment.md.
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
    mem_limit: 1g
    environment:
      TURNMARK_ADMIN_TOKEN: ${TURNMARK_ADMIN_TOKEN:?Choose a token for the dashboard}
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database}
      APPLICATIONINSIGHTS_CONNECTION_STRING:
      TURNMARK_JUDGE_BASE_URL:
      TURNMARK_JUDGE_MODEL:
      TURNMARK_JUDGE_API_KEY:
    ports: ['127.0.0.1:4380:4380']
    volumes:
      - ./compose-turnmark.yaml:/etc/turnmark/turnmark.yaml:ro
      - data:/data
    # Not `service_healthy`: Turnmark forwards telemetry while its store is down, and scores it afterwards.
    depends_on: [postgres]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: turnmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database}
    volumes:
      - postgres:/var/lib/postgresql/data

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
  postgres:
