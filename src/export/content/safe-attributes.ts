// What `content: drop` lets through. A key belongs here only if code or configuration sets its value, never a user,
// a model or a tool. `*` stands for the rest of a key.
import { SAMPLE_RATE_KEYS } from '../../otlp/sampling.ts';

/** Kept as a number or a boolean, and never as text. */
const MEASURES = `
gen_ai.usage.* gen_ai.aggregated_usage.* gen_ai.request.* gen_ai.client.operation.* gen_ai.response.time_to_first_chunk
gen_ai.embeddings.dimension.count gen_ai.execute_tool.duration gen_ai.evaluation.score gen_ai.evaluation.score.value
llm.token_count.* llm.usage.* llm.cost.* llm.is_streaming ai.usage.* ai.settings.* ai.response.msToFinish
ai.response.msToFirstChunk ai.response.avgOutputTokensPerSecond operation.cost
http.status_code http.response.status_code http.request.body.size http.response.body.size http.request.resend_count
server.port net.peer.port net.host.port rpc.grpc.status_code db.response.returned_rows code.line.number code.lineno
messaging.batch.message_count process.pid thread.id exception.escaped ${SAMPLE_RATE_KEYS.join(' ')}
turnmark.sample.probability turnmark.self`;

/** Kept as short text too, or as a list of it: names from code and configuration. */
const NAMES = `
service.name service.namespace service.version service.instance.id deployment.environment deployment.environment.name
telemetry.sdk.name telemetry.sdk.language telemetry.sdk.version telemetry.distro.name telemetry.distro.version
telemetry.auto.version host.name host.arch os.type container.id container.name container.image.name
cloud.provider cloud.platform cloud.region cloud.availability_zone cloud.resource_id faas.name faas.version
k8s.cluster.name k8s.namespace.name k8s.node.name k8s.pod.name k8s.container.name k8s.deployment.name
k8s.replicaset.name k8s.statefulset.name k8s.daemonset.name k8s.job.name k8s.cronjob.name
process.runtime.name process.runtime.version
gen_ai.agent.name gen_ai.agent.id gen_ai.agent.version gen_ai.workflow.name agent.name
microsoft.gen_ai.main_agent.name microsoft.gen_ai.main_agent.id microsoft.gen_ai.main_agent.version
http.route rpc.service rpc.method db.namespace db.name db.collection.name peer.service
gen_ai.evaluation.name gen_ai.evaluator.name
turnmark.eval.name turnmark.evaluator.version turnmark.judge.model turnmark.turn.model`;

/** Kept as one word too, or as a list of them: ids and values from closed sets. */
const WORDS = `
gen_ai.operation.name gen_ai.provider.name gen_ai.system gen_ai.request.model gen_ai.response.model gen_ai.response.id
gen_ai.response.finish_reasons gen_ai.response.finish_reason gen_ai.output.type gen_ai.token.type gen_ai.conversation.id
gen_ai.data_source.id gen_ai.thread.id gen_ai.thread.run.id gen_ai.tool.name gen_ai.tool.type gen_ai.tool.call.id
gen_ai.tool.status gen_ai.evaluation.score.label openai.api.type openai.response.service_tier
openinference.span.kind llm.model_name llm.provider llm.system llm.finish_reason llm.request.type tool.name
embedding.model_name traceloop.span.kind mastra.span.type langfuse.observation.type langfuse.observation.model.name
ai.operationId ai.model.id ai.model.provider ai.response.id ai.response.model ai.response.finishReason
ai.toolCall.id ai.toolCall.name ai.telemetry.functionId
session.id event.name microsoft.custom_event.name error.type exception.type az.namespace az.client_request_id
http.method http.request.method http.scheme url.scheme http.flavor server.address net.peer.name network.transport
network.protocol.name network.protocol.version user_agent.synthetic.type rpc.system db.system db.system.name
db.operation db.operation.name db.response.status_code messaging.system messaging.operation messaging.operation.name
messaging.operation.type code.function code.function.name code.namespace turnmark.result.id`;

export type Safety = 'measure' | 'word' | 'name';

const listed = (list: string): string[] => list.trim().split(/\s+/);

const SAFETY = new Map<string, Safety>([
  ...listed(MEASURES).map((key): [string, Safety] => [key, 'measure']),
  ...listed(WORDS).map((key): [string, Safety] => [key, 'word']),
  ...listed(NAMES).map((key): [string, Safety] => [key, 'name']),
]);
const MEASURE_PREFIXES = listed(MEASURES).flatMap((key) => (key.endsWith('*') ? key.slice(0, -1) : []));

/** What a key's value may be, for it to be kept. Undefined for a key that is not known to be safe. */
export function safetyOf(key: string): Safety | undefined {
  return SAFETY.get(key) ?? (MEASURE_PREFIXES.some((prefix) => key.startsWith(prefix)) ? 'measure' : undefined);
}
