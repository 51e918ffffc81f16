import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../../config/load.ts';
import { runningAdminUrl } from '../../../../data-folder/lock.ts';
import { retainedPartitions } from '../../../../log/retained.ts';
import { UserError } from '../../../../model/errors.ts';
import type { Payload } from '../../../../model/log.ts';
import type { RunningServer } from '../../../../net/listen.ts';
import { checkedPayload } from '../../../../otlp/payload.ts';
import { startHttpReceiver } from '../../../../receive/http.ts';
import { Intake } from '../../../../receive/intake.ts';
import type { Refusal } from '../../../../receive/refusal.ts';
import { INBOX_LIFETIME_MS } from '../../../../store/runs/inboxes.ts';
import type { RunStore } from '../../../../store/runs/store.ts';

const POLL_MS = 40;
const CLOSE_GRACE_MS = 200;
/** Where an OpenTelemetry SDK sends OTLP/HTTP unless it is told otherwise. */
const USUAL_PORT = 4318;

interface Options {
  config: Config;
  store: RunStore;
  inbox: string;
  /** Whether the run starts the agent itself, and so can tell it where to send. */
  startsAgent: boolean;
  onPayload: (payload: Payload) => void;
}

class WatchedIntake extends Intake {
  lastRefusal: string | undefined;

  override refuse(error: unknown): Refusal {
    const refusal = super.refuse(error);
    this.lastRefusal = refusal.message;
    return refusal;
  }
}

/**
 * The ways in which a test's telemetry reaches its run: from any sidecar on the store, through the run's inbox, and
 * where no sidecar is running on the data folder, straight to the config's receivers, which the run opens itself.
 */
export class Receivers implements AsyncDisposable {
  /** For the agent's `OTEL_EXPORTER_OTLP_ENDPOINT`, where its SDK would not find a receiver by itself. */
  endpoint: string | undefined;
  readonly #options: Options;
  readonly #intake: WatchedIntake;
  readonly #opened = new AsyncDisposableStack();
  readonly #openedAt = Date.now();
  readonly #hasSidecar: boolean;
  readonly #places: string[] = [];
  readonly #faults: string[] = [];
  #hasSpans = false;

  private constructor(options: Options) {
    this.#options = options;
    this.#hasSidecar = runningAdminUrl(options.config.data_dir) !== undefined;
    const append = async (payload: Payload): Promise<void> => {
      this.#hasSpans ||= payload.signal === 'traces';
      options.onPayload(payload);
    };
    this.#intake = new WatchedIntake({ append }, options.config.receivers.max_request_size);
  }

  static async open(options: Options): Promise<Receivers> {
    await using opening = new AsyncDisposableStack();
    const receivers = opening.use(new Receivers(options));
    await receivers.#start();
    opening.move();
    return receivers;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#opened.disposeAsync();
  }

  /** Where telemetry would be seen, and what has gone wrong there. */
  describe(): { places: string; faults: string[] } {
    const refusal = this.#intake.lastRefusal;
    const faults = [...this.#faults, ...(refusal ? [`A request was refused: ${refusal}`] : [])];
    return { places: this.#places.join(' or '), faults };
  }

  /** Whether spans of any trace at all have arrived here since the run began. */
  async hasSeenSpans(signal: AbortSignal): Promise<boolean> {
    if (this.#hasSpans || !this.#hasSidecar) return this.#hasSpans;
    for await (const entries of retainedPartitions(this.#options.config, this.#openedAt, signal)) {
      for await (const { payload } of entries) {
        if (payload.signal === 'traces' && payload.origin === 'app') return (this.#hasSpans = true);
      }
    }
    return false;
  }

  async #start(): Promise<void> {
    const { config, store, startsAgent } = this.#options;
    const { http, grpc } = config.receivers;
    const isRelayed = this.#hasSidecar || store.whole.isShared;
    if (isRelayed) await this.#readInbox();
    let hasHttp = http !== false;
    if (!this.#hasSidecar) {
      hasHttp = http && (await this.#listen(startHttpReceiver(http, this.#intake))) !== undefined;
      if (grpc) await this.#listen((await import('../../../../receive/grpc.ts')).startGrpcReceiver(grpc, this.#intake));
    }
    const isUsual = http && hasHttp && http.listen.port === USUAL_PORT && !http.token && !http.tls;
    if (startsAgent && !isUsual && !process.env.OTEL_EXPORTER_OTLP_ENDPOINT) {
      const own = { listen: { host: '127.0.0.1', port: 0 }, token: undefined };
      this.endpoint = await this.#listen(startHttpReceiver(own, this.#intake));
    }
    // Whatever has the HTTP port is most likely what the agent sends to.
    if (isRelayed || this.endpoint || (http ? hasHttp : this.#places.length > 0)) return;
    throw new UserError(
      'cannot_listen',
      `The run cannot receive the target's telemetry. ${this.#faults[0] ?? 'Both receivers are switched off.'}`,
      "If a sidecar receives it, run with that sidecar's config, or give its admin address as --project-endpoint. " +
        'Otherwise set receivers.http.listen to a free address, and have the agent send there.',
    );
  }

  async #listen(starting: Promise<RunningServer>): Promise<string | undefined> {
    try {
      const server = this.#opened.adopt(await starting, (each) => each.close(CLOSE_GRACE_MS));
      this.#places.push(server.url);
      return server.url;
    } catch (error) {
      if (!(error instanceof UserError && error.code === 'cannot_listen')) throw error;
      this.#faults.push(error.message);
      return undefined;
    }
  }

  async #readInbox(): Promise<void> {
    const { store, inbox, onPayload } = this.#options;
    const { inboxes } = store;
    await inboxes.removeExpired();
    await inboxes.renew(inbox);
    this.#places.push(store.whole.isShared ? 'a sidecar on this store' : 'the running sidecar');
    let isOpen = true;
    let renewedAt = performance.now();
    const poll = async (): Promise<void> => {
      for (const { signal, bytes } of await inboxes.take(inbox)) onPayload(checkedPayload(signal, Buffer.from(bytes)));
      if (performance.now() - renewedAt < INBOX_LIFETIME_MS / 4) return;
      await inboxes.renew(inbox);
      renewedAt = performance.now();
    };
    // The run itself waits out a store that is down, and fails if that lasts.
    const polling = (async () => {
      while (isOpen) await Promise.all([poll().catch(() => {}), sleep(POLL_MS)]);
    })();
    this.#opened.defer(async () => {
      isOpen = false;
      await polling;
      await inboxes.close(inbox).catch(() => {});
    });
  }
}
