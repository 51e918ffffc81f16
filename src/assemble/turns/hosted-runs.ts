import { textOf } from '../messages/parts.ts';
import type { Content } from '../content.ts';
import { toCall, type Call } from './call.ts';

/** Completes each run on a server-held thread with the tool results and the answer that other spans show for it. */
export function withPostedMessages(calls: Call[], contents: Content[]): Call[] {
  if (!calls.some(({ reading }) => reading.runId)) return calls;
  const related = contents.filter(({ reading }) => reading.posts).sort((a, b) => a.start - b.start);
  const posts = related.flatMap((content) => content.reading.posts!.map((post) => ({ ...post, content })));
  const positions = Map.groupBy(posts.keys(), (at) => posts[at]!.runId);
  const failedRuns = new Set(related.filter(({ reading }) => reading.failed).map(({ reading }) => reading.runId));

  return calls.map((call) => {
    const { runId } = call.reading;
    if (!runId) return call;
    const own = positions.get(runId) ?? [];
    const said = own.filter((at) => posts[at]!.message.role === 'assistant' && textOf(posts[at]!.message.parts) !== '');
    // A listing runs from the newest message unless the app asks otherwise, and a stream from the oldest.
    const [first] = said;
    const before = first === undefined ? undefined : posts[first - 1];
    const isOldestFirst =
      first !== undefined &&
      (posts[first]!.content.kind === 'model' ||
        (before?.message.role === 'user' &&
          before.content.start >= call.content.end - 1 &&
          before.content.kind === 'detail'));
    const answer = posts[(isOldestFirst ? said.findLast((at, index) => at === first + index) : first) ?? -1];
    return toCall(call.contents, call.place, {
      ...call.reading,
      input: own.map((at) => posts[at]!.message).filter(({ role }) => role === 'tool'),
      output: answer && [answer.message],
      conversationId: call.reading.conversationId ?? answer?.content.reading.conversationId,
      failed: call.reading.failed || failedRuns.has(runId),
      damage: call.reading.damage ?? own.map((at) => posts[at]!.content.reading.damage).find(Boolean),
    });
  });
}
