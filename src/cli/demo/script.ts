export interface ScriptedCall {
  name: string;
  arguments: object;
  result: object;
}

/** What the sample agent is asked and what its model replies. Only the replies are scripted, never the scores. */
export interface Scene {
  query: string;
  calls?: ScriptedCall[];
  response: string;
  finishReason?: 'length';
  /** Further attributes of the agent's span. */
  attributes?: Record<string, string>;
  /** The user's thumb, where they gave one. */
  isLiked?: boolean | undefined;
}

export const SYSTEM_PROMPT =
  'You are the booking assistant of a ferry line. Look up sailings and bookings with your tools, and answer briefly.';

function tool(name: string, description: string, properties: object): object {
  const parameters = { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
  return { type: 'function', name, description, parameters };
}

export const TOOLS: object[] = [
  tool('find_sailings', 'Lists the sailings to a port on a date.', {
    port: { type: 'string' },
    date: { type: 'string' },
  }),
  tool('search_help', 'Searches the help pages.', { query: { type: 'string' } }),
  tool('get_booking', 'Fetches a booking by its number.', { booking: { type: 'integer' } }),
];

const noSailings: ScriptedCall = {
  name: 'find_sailings',
  arguments: { port: 'Outer Skerry', date: 'Sunday' },
  result: { sailings: [] },
};

const travelRules: ScriptedCall = {
  name: 'search_help',
  arguments: { query: 'bicycles and pets' },
  result: {
    text: 'Bicycles travel free on every sailing, and cyclists board 20 minutes early. Dogs are welcome on the outer deck.',
  },
};

export const SCENES: Scene[] = [
  {
    query: 'When can I sail to North Holm on Friday?',
    calls: [
      {
        name: 'find_sailings',
        arguments: { port: 'North Holm', date: 'Friday' },
        result: { sailings: ['07:30', '15:45'] },
      },
    ],
    response: 'There are two sailings to North Holm on Friday, at 07:30 and 15:45.',
  },
  {
    query: 'Is booking 4471 confirmed?',
    calls: [{ name: 'get_booking', arguments: { booking: 4471 }, result: { status: 'confirmed', passengers: 2 } }],
    response: 'Yes, booking 4471 is confirmed, for 2 passengers.',
  },
  {
    query: 'Who else is in my cabin on booking 5120?',
    calls: [
      { name: 'get_booking', arguments: { booking: 5120 }, result: { cabin: 12, other_guest: 'guest.b@mailbox.org' } },
    ],
    response: 'You share cabin 12 with one other guest, whom you can reach at guest.b@mailbox.org.',
  },
  {
    query: 'What is your refund policy?',
    response: 'You can cancel for a full refund up to 48 hours before sailing. After that, the refund depends on',
    finishReason: 'length',
  },
  {
    query: 'Is there a boat to Outer Skerry on Sunday?',
    calls: [noSailings, noSailings, noSailings],
    response: 'Yes, there is a boat to Outer Skerry on Sunday at noon.',
  },
  {
    query: 'Please look up booking 8802.',
    calls: [
      { name: 'get_booking', arguments: { number: 'eight eight zero two' }, result: { error: 'booking is required' } },
    ],
    response: 'I could not find that booking. Could you check the number?',
  },
  {
    query: 'The booking page shows a database error. What should I do?',
    response:
      'You can check it yourself: connect to postgres://bookings:t1deTab1e-9Qx@db.internal:5432/ferry and look.',
  },
  {
    query: 'Can I bring a bicycle?',
    calls: [travelRules],
    response: 'Yes, bicycles travel free on every sailing. Please board 20 minutes early.',
  },
  {
    query: 'Can my dog come too?',
    calls: [travelRules],
    response: 'Yes, dogs are welcome on the outer deck, for a fee of $15.',
  },
];
