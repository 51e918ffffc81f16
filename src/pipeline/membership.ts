import type { JsonObject } from '../model/json.ts';
import { removeSidecars, renewSidecar, type SidecarRow } from '../store/results/sidecars.ts';
import type { StoreAccess } from './store-access.ts';

/** How long a silent sidecar keeps its work. */
const LEASE_MS = 10_000;

/** Keeps this sidecar's row in a shared store alive, and removes the rows of sidecars that have died. */
export class Membership {
  /** As of the last renewal. */
  others: (SidecarRow<JsonObject> & { isExpired: boolean })[] = [];
  readonly #id: string;
  readonly #access: StoreAccess;
  #renewedAt = -Infinity;
  /** Since when every renewal has been on time. */
  #steadySince = 0;

  constructor(id: string, access: StoreAccess) {
    this.#id = id;
    this.#access = access;
  }

  /**
   * `hadLapsed` says that another sidecar may have taken over this one's work, and `hasOneLeft` that there may be work
   * to take over.
   */
  async renew(own: () => Omit<SidecarRow<JsonObject>, 'id'>): Promise<{ hadLapsed: boolean; hasOneLeft: boolean }> {
    const { hadLapsed, sidecars } = await this.#access.persist((database) =>
      renewSidecar(database, { id: this.#id, ...own() }, LEASE_MS),
    );
    const now = performance.now();
    if (now - this.#renewedAt > LEASE_MS / 2) this.#steadySince = now;
    this.#renewedAt = now;
    // After an outage of the store every row has expired. So wait one full lease before treating other sidecars as
    // dead.
    const dead =
      now - this.#steadySince > LEASE_MS ? sidecars.flatMap(({ id, isExpired }) => (isExpired ? id : [])) : [];
    if (dead.length > 0) await removeSidecars(this.#access.database, dead);
    const before = this.others;
    this.others = sidecars.filter(({ id }) => id !== this.#id && !dead.includes(id));
    const hasOneLeft = dead.length > 0 || before.some(({ id }) => !this.others.some((other) => other.id === id));
    return { hadLapsed, hasOneLeft };
  }

  /** Hands this sidecar's unfinished work to the others at once. */
  leave(): Promise<void> {
    return removeSidecars(this.#access.database, [this.#id]);
  }
}
