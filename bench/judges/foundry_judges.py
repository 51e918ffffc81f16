"""Scores rows with azure-ai-evaluation's judges: foundry_judges.py BASE_URL MODEL METRIC...

Reads a row from each line of stdin, and writes a line of scores, null where the judge gave none that is usable.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

# The SDK logs to stdout, which carries the scores.
scores_out, sys.stdout = sys.stdout, sys.stderr

from azure.ai.evaluation import CoherenceEvaluator, FluencyEvaluator, GroundednessEvaluator, RelevanceEvaluator

JUDGES = {
    "coherence": (CoherenceEvaluator, ["query", "response"]),
    "fluency": (FluencyEvaluator, ["response"]),
    "groundedness": (GroundednessEvaluator, ["query", "response", "context"]),
    "relevance": (RelevanceEvaluator, ["query", "response"]),
}

base_url, model, *metrics = sys.argv[1:]
config = {"type": "openai", "base_url": base_url, "model": model, "api_key": "unused"}
judges = {metric: JUDGES[metric][0](config) for metric in metrics}


def score(metric, row):
    try:
        value = float(judges[metric](**{name: row[name] for name in JUDGES[metric][1]})[metric])
    except Exception as error:
        print(f"{metric}: {type(error).__name__}", file=sys.stderr)
        return None
    return value if 1 <= value <= 5 else None


with ThreadPoolExecutor() as pool:
    for line in sys.stdin:
        scores = pool.map(score, metrics, [json.loads(line)] * len(metrics))
        print(json.dumps(dict(zip(metrics, scores))), file=scores_out, flush=True)
