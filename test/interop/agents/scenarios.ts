import { ask, request, type Scenario } from './plan.ts';

export const NOTES = [
  'The Wendle footbridge opened in 1911 and spans 84 metres.',
  'Cyclists must dismount on the Wendle footbridge.',
];
export const BRIDGE = { query: 'How long is the Wendle footbridge?', replies: [{ text: 'It spans 84 metres.' }] };

const tideCall = (harbour: string) => ({ name: 'get_tide', arguments: { harbour } });

export const TIDES = ask({
  system: 'You are a tide assistant. Use the get_tide tool before answering.',
  query: 'Which has the earliest high tide: Port Quillon, Saltmere or Eddisfoot?',
  tools: {
    get_tide: {
      'Port Quillon': { high_tide: '14:35', height_m: 4.2 },
      Saltmere: { high_tide: '13:10', height_m: 3.1 },
      Eddisfoot: { high_tide: '15:50', height_m: 5.5 },
    },
  },
  replies: [
    { text: 'Let me look those up.', calls: [tideCall('Port Quillon'), tideCall('Saltmere')] },
    { calls: [tideCall('Eddisfoot')] },
    { text: 'Saltmere has the earliest high tide, at 13:10.' },
  ],
});

/** What each framework is put through, as far as it has the feature. */
export const SCENARIOS: Record<string, Scenario> = {
  simple: {
    steps: [
      ask({
        query: 'Når går første ferje? 最初のフェリー ⛴️',
        replies: [{ text: 'Første ferje går kl. 07:00. 七時です。' }],
      }),
    ],
  },
  history: {
    steps: [
      ask({
        conversation: 'conv_4417',
        query: 'Zeppelin tours: do you sell them?',
        replies: [{ text: 'No, only ferry trips.' }],
      }),
      ask({
        conversation: 'conv_4417',
        query: 'Are dogs allowed on those?',
        replies: [{ text: 'Yes, on the open deck.' }],
      }),
    ],
  },
  stream: {
    steps: [ask({ stream: true, query: 'Where do I buy tickets?', replies: [{ text: 'At the kiosk on pier two.' }] })],
  },
  tools: { steps: [request(TIDES)] },
  'stream-tools': { steps: [request({ ...TIDES, stream: true })] },
  retrieval: { steps: [request(ask({ ...BRIDGE, system: 'Answer only from these notes:', documents: NOTES }))] },
  'file-search': { steps: [ask({ ...BRIDGE, fileSearch: true, replies: [{ ...BRIDGE.replies[0], found: NOTES }] })] },
  handoff: {
    steps: [
      request(
        ask({
          agent: 'triage',
          system: 'Pass refund requests to the refunds agent.',
          handoff: { agent: 'refunds', system: 'You handle refunds for Marrowgate Ferries.' },
          query: 'My crossing was cancelled. Can I have my money back?',
          replies: [
            { calls: [{ name: 'refunds', arguments: {} }] },
            { text: 'Yes. The fare will be back with you in three days.' },
          ],
        }),
      ),
    ],
  },
  error: { steps: [ask({ query: 'Where is crate 5150?', replies: [{ status: 400 }] })] },
  nocontent: { contentOff: true, steps: [ask({ query: 'Is the café open?', replies: [{ text: 'Until six.' }] })] },
};
