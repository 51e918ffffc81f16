import { drawForText } from '../../sample/chance.ts';
import type { Scene } from './script.ts';

const PORTS = ['North Holm', 'Outer Skerry', 'Seal Point', 'Long Sound'];
const DAYS = ['Monday', 'Wednesday', 'Friday', 'Sunday'];
const LOCALES = ['en-GB', 'en-GB', 'en-US', 'en-IE'];

/** The release that has the fault, and the share of users who have it. */
const FAULTY_VERSION = '1.5.0';
const FAULTY_SHARE = 0.3;

let draws = 0;
/** Gives the same numbers in every demo, so that each one ends in the same finding. */
const draw = (): number => drawForText(String(draws++), 0);

const pick = <Item>(items: Item[]): Item => items[Math.floor(draw() * items.length)]!;

function fromHelp(questions: string[], text: string, response: string = text): Scene {
  const query = pick(questions);
  return { query, calls: [{ name: 'search_help', arguments: { query }, result: { text } }], response };
}

function sailings(): Scene {
  const [port, date] = [pick(PORTS), pick(DAYS)];
  return {
    query: pick([
      `Which sailings are there on ${date}?`,
      'Show me the sailings timetable',
      'When are the next sailings?',
    ]),
    calls: [{ name: 'find_sailings', arguments: { port, date }, result: { port, date, sailings: ['07:30', '15:45'] } }],
    response: `The sailings to ${port} on ${date} are at 07:30 and 15:45.`,
  };
}

function booking(): Scene {
  const number = 1000 + Math.floor(draw() * 9000);
  const isDown = draw() < 0.1;
  return {
    query: pick([`Is booking ${number} confirmed?`, `Has my booking ${number} been confirmed?`]),
    calls: [
      {
        name: 'get_booking',
        arguments: { booking: number },
        result: isDown ? { error: 'timed out' } : { status: 'confirmed' },
      },
    ],
    response: isDown ? "I'm sorry, I can't look up bookings just now." : `Yes, booking ${number} is confirmed.`,
  };
}

const pets = (): Scene =>
  fromHelp(['Can my dog come on board?', 'Is a dog allowed on board?'], 'Dogs are welcome on the outer deck.');

function refund(isFaulty: boolean): Scene {
  const policy = 'Tickets are refunded in full up to 48 hours before sailing.';
  const invented = 'Tickets are refunded up to 14 days after sailing, less a fee of $25.';
  const questions = [
    'Can I get a refund for my ticket?',
    'How does a ticket refund work?',
    'I want a refund on this ticket',
  ];
  return fromHelp(questions, policy, isFaulty ? invented : policy);
}

/** One turn of everyday traffic, in which one release of the agent invents a refund policy. Findings have to discover that. */
export function everydayScene(): Scene {
  const isNewRelease = draw() < FAULTY_SHARE;
  const isFaulty = draw() < (isNewRelease ? 0.8 : 0.03);
  const scene = pick([sailings, booking, pets, () => refund(isFaulty)])();
  return {
    ...scene,
    attributes: { 'gen_ai.agent.version': isNewRelease ? FAULTY_VERSION : '1.4.2', 'app.locale': pick(LOCALES) },
    // One user in eight leaves a thumb, and those who were told a wrong policy complain.
    isLiked: draw() < 1 / 8 ? !/fee of|sorry/.test(scene.response) : undefined,
  };
}
