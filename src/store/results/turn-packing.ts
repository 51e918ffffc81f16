// An agent sends its whole history, its system prompt and its tools with every call. So each long piece of a turn is
// stored once in `messages`, under a hash of its content, and the turn's own row refers to it.
import { hash } from 'node:crypto';
import { rememberRecent } from '../../model/remember-recent.ts';
import { transcriptOf, type Message, type ToolCall, type Turn } from '../../model/turn.ts';

/** A shorter piece costs less to repeat than to refer to. */
const SHORTEST_SHARED = 256;

/** An index into the turn's `hashes`. No piece is itself a number, so the two cannot be confused. */
type Reference = number;

type Replaced = 'system' | 'toolDefinitions' | 'resource' | 'history' | 'steps' | 'context' | 'toolCalls';

/** The JSON in `turn_texts`. A plain `Turn`, as 0.1.0 stored it, is one too. */
export interface PackedTurn extends Omit<Turn, Replaced> {
  hashes?: string[];
  system: Turn['system'] | Reference;
  toolDefinitions: Turn['toolDefinitions'] | Reference;
  resource: Turn['resource'] | Reference;
  /** A reference stands for an exchange: a user's message and all up to the next. */
  history: (Message | Reference)[];
  /** A reference stands for this turn's whole exchange, which the next turn's history then shares. */
  steps: Message[] | Reference;
  context: (string | Reference)[];
  /** `resultAt` is a place among the tool results of `steps`. */
  toolCalls: (ToolCall & { resultAt?: number })[];
}

export interface Packed {
  json: string;
  /** The JSON of each shared piece, by its hash. */
  pieces: Map<string, string>;
}

interface Piece {
  hash: string;
  json: string;
}

function pieceOf(value: unknown): Piece | undefined {
  const json = JSON.stringify(value);
  return json.length < SHORTEST_SHARED ? undefined : { hash: hash('sha256', json, 'base64url').slice(0, 22), json };
}

const [systemPiece, toolsPiece, resourcePiece] = [
  rememberRecent(pieceOf),
  rememberRecent(pieceOf),
  rememberRecent(pieceOf),
];

/** By its last message. The assembler gives the turns of a conversation the same objects for the history that they share. */
const knownExchanges = new WeakMap<Message, { messages: Message[]; piece: Piece | undefined }>();
const LONGEST_KNOWN = 16 * 1024;

function exchangePiece(messages: Message[]): Piece | undefined {
  const known = knownExchanges.get(messages.at(-1)!);
  if (known?.messages.length === messages.length && known.messages.every((each, at) => each === messages[at]))
    return known.piece;
  const piece = pieceOf(messages);
  if ((piece?.json.length ?? 0) <= LONGEST_KNOWN) knownExchanges.set(messages.at(-1)!, { messages, piece });
  return piece;
}

function exchangesOf(messages: Message[]): Message[][] {
  const exchanges: Message[][] = [];
  for (const message of messages) {
    if (message.role === 'user' || exchanges.length === 0) exchanges.push([message]);
    else exchanges.at(-1)!.push(message);
  }
  return exchanges;
}

const toolResultsOf = (steps: Message[]): unknown[] =>
  steps.flatMap(({ parts }) => parts.filter((part) => part.type === 'tool_result')).map(({ result }) => result);

export function packTurn(turn: Turn): Packed {
  const pieces = new Map<string, string>();
  const hashes: string[] = [];
  const refer = (piece: Piece | undefined): Reference | undefined =>
    piece && (pieces.set(piece.hash, piece.json), hashes.push(piece.hash) - 1);
  const places = new Map(toolResultsOf(turn.steps).map((result, place) => [result, place]));
  // The steps of a turn that stands alone are in no later history, so sharing them would only cost time.
  const willBeRepeated = turn.steps.length > 0 && (turn.conversationId !== null || turn.history.length > 0);
  const packed: PackedTurn = {
    ...turn,
    system: refer(systemPiece(turn.system)) ?? turn.system,
    toolDefinitions: refer(toolsPiece(turn.toolDefinitions)) ?? turn.toolDefinitions,
    resource: refer(resourcePiece(turn.resource)) ?? turn.resource,
    history: exchangesOf(turn.history).flatMap<Message | Reference>((each) => refer(exchangePiece(each)) ?? each),
    steps: (willBeRepeated ? refer(pieceOf(transcriptOf({ ...turn, history: [] }))) : undefined) ?? turn.steps,
    context: turn.context.map((document) => refer(pieceOf(document)) ?? document),
    toolCalls: turn.toolCalls.map((call) =>
      places.has(call.result) ? { ...call, result: null, resultAt: places.get(call.result)! } : call,
    ),
    hashes,
  };
  return { json: JSON.stringify(packed), pieces };
}

/** Removes what a turn has in common with the others of its conversation. */
export function withoutShared(packed: PackedTurn): PackedTurn {
  return Object.assign(packed, { system: null, toolDefinitions: [], history: [] });
}

/** The hashes of the pieces that `unpackTurn` will ask for. */
export function hashesOf(packed: PackedTurn): string[] {
  const { hashes = [], system, toolDefinitions, resource, history, steps, context } = packed;
  const values = [system, toolDefinitions, resource, steps, ...history, ...context];
  return values.flatMap((value) => (typeof value === 'number' ? hashes[value]! : []));
}

/** Turns `packed` itself into the turn, since copying its thirty fields costs as much as parsing them. */
export function unpackTurn(packed: PackedTurn, jsonOf: (hash: string) => string): Turn {
  const { hashes = [], query, response } = packed;
  const resolved = <Value>(value: Value | Reference): Value =>
    typeof value === 'number' ? JSON.parse(jsonOf(hashes[value]!)) : value;
  const steps =
    typeof packed.steps === 'number'
      ? resolved<Message[]>(packed.steps).slice(query === null ? 0 : 1, response === null ? undefined : -1)
      : packed.steps;
  const results = toolResultsOf(steps);
  delete packed.hashes;
  return Object.assign(packed, {
    system: resolved(packed.system),
    toolDefinitions: resolved(packed.toolDefinitions),
    resource: resolved(packed.resource),
    history: packed.history.flatMap((each) => resolved<Message | Message[]>(each)),
    steps,
    context: packed.context.map((document) => resolved(document)),
    toolCalls: packed.toolCalls.map(({ resultAt, ...call }) =>
      resultAt === undefined ? call : { ...call, result: results[resultAt] },
    ),
  });
}
