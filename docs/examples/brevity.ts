import { defineEvaluator } from 'turnmark';

export default defineEvaluator<{ max_words?: number }>({
  summary: 'The answer stays within a number of words.',
  scale: { type: 'boolean' },
  evaluate({ response }, { max_words = 120 }) {
    const words = response.match(/\S+/g)?.length ?? 0;
    return { score: words <= max_words, explanation: `The answer has ${words} words.` };
  },
});
