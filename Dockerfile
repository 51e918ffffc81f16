FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/build.ts scripts/bundle.ts scripts/node24.mjs ./scripts/
COPY src ./src
RUN npm run build && npm prune --omit=dev --ignore-scripts && mkdir data

FROM node:24-bookworm-slim
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build --chown=1000:1000 /app/data /data
COPY LICENSE /app/
COPY config/docker/turnmark.yaml /etc/turnmark/
RUN ln -s /app/dist/cli/bin.js /usr/local/bin/turnmark
# Every command reads ./turnmark.yaml, so `docker exec NAME turnmark doctor` needs no flag.
WORKDIR /etc/turnmark
# A number, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
VOLUME /data
EXPOSE 4317 4318 4380 13133
HEALTHCHECK --interval=10s --start-period=10s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:13133/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["turnmark"]
CMD ["serve"]
