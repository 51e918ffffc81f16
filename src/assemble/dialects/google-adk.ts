import { nonEmpty, objectIn } from '../messages/values.ts';
import { readMessages, type Dialect } from '../reading.ts';
import { readTool } from './standard-attributes.ts';

const REQUEST = 'gcp.vertex.agent.llm_request';
const RESPONSE = 'gcp.vertex.agent.llm_response';

export const googleAdk: Dialect = {
  markers: ['gcp.vertex.agent'],

  kindOf({ attributes, name, scope }) {
    // A call that failed leaves a span with no attributes at all.
    if (name === 'call_llm' && scope.name === 'gcp.vertex.agent') return 'model';
    if (attributes['gen_ai.tool.name'] === '(merged tools)') return 'detail';
    if (attributes[REQUEST] === undefined) return undefined;
    return attributes['gcp.vertex.agent.tool_call_args'] === undefined ? 'model' : 'tool';
  },

  read({ attributes }, reading) {
    reading.conversationId = nonEmpty(attributes['gcp.vertex.agent.session_id']);
    if (reading.kind === 'tool') {
      const [args, result] = ['tool_call_args', 'tool_response'].map((key) => attributes[`gcp.vertex.agent.${key}`]);
      const isHidden = args === '{}' && result === '{}';
      if (!isHidden) readTool(reading, undefined, undefined, args, result);
    } else if (reading.kind === 'model') {
      readMessages(reading, 'input', REQUEST, attributes[REQUEST]);
      const reply = objectIn(attributes[RESPONSE]);
      reading.finishReason = reply.finishReason ?? reply.finish_reason;
      if (reply.content || !(reply.errorCode ?? reply.error_code)) {
        readMessages(reading, 'output', RESPONSE, reply.content ?? attributes[RESPONSE]);
      } else reading.failed = true;
      reading.failed ||= Object.keys(attributes).length === 0;
    }
  },

  captureSwitch: () => 'set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true',
};
