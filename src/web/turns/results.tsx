import type { TurnDetail, TurnResult } from '../../api/dashboard-shapes.ts';
import type { FeedbackView } from '../../api/insights-shapes.ts';
import { api } from '../api.ts';
import { ResultList } from '../conversation/scores.tsx';
import { LongText } from '../conversation/text.tsx';
import * as format from '../format.ts';
import type { Child, Page } from '../page.ts';
import { Badge, When } from '../parts/figures.tsx';

interface MarkProps {
  turn: number;
  result: TurnResult;
  page: Page;
}

/** The buttons that label a verdict. Pressing the active one removes the label. */
function MarkButtons({ turn, result: { id: result_id, name, mark: current }, page }: MarkProps): Child {
  const button = (mark: 'right' | 'wrong', text: string): Child => {
    const toggle = (): Promise<unknown> =>
      mark === current ? api.deleteLabel({ result_id }) : api.putLabel({ turn, result_id, mark });
    return (
      <button aria-pressed={mark === current} onClick={() => page.act(toggle)}>
        {text}
      </button>
    );
  };
  return (
    <div class="marking">
      Verdict is
      <div class="segmented small" role="group" aria-label={`Is the verdict of ${name} right?`}>
        {button('right', 'Right')}
        {button('wrong', 'Wrong')}
      </div>
    </div>
  );
}

/** These results of a live turn, each with the buttons that label it. */
export function TurnResults({ turn, results, page }: { turn: TurnDetail; results: TurnResult[]; page: Page }): Child {
  const shown = results.map((result) => ({
    ...result,
    notes: [
      result.judge_model,
      result.is_targeted && 'picked as suspicious',
      result.probability < 1 && `sampled at ${format.percent(result.probability)}`,
    ],
    actions: result.score !== null && turn.content && <MarkButtons turn={turn.id} result={result} page={page} />,
  }));
  return <ResultList results={shown} />;
}

export function FeedbackBadge({ feedback: { positive, value } }: { feedback: FeedbackView }): Child {
  const word = positive === null ? 'Rated' : positive ? 'Liked' : 'Disliked';
  return (
    <Badge tone={positive === null ? 'plain' : positive ? 'good' : 'bad'}>
      {word}
      {typeof value === 'number' && `: ${format.score(value)}`}
    </Badge>
  );
}

export function FeedbackList({ feedback }: { feedback: FeedbackView[] }): Child {
  return (
    <ul>
      {feedback.map((each) => (
        <li class="result">
          <header>
            <FeedbackBadge feedback={each} />
            <span class="line">{each.name}</span>
            <span class="score">
              <When time={each.time} />
            </span>
          </header>
          {each.comment && <LongText text={each.comment} />}
        </li>
      ))}
    </ul>
  );
}
