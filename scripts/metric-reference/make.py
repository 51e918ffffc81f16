"""Writes test/metrics/reference/*.jsonl: what azure-ai-evaluation gives for seeded inputs.

    pip install azure-ai-evaluation==1.18.10
    python scripts/metric-reference/make.py

It needs NLTK's wordnet, perluniprops, punkt and punkt_tab data, which the package downloads unless NLTK_DATA has them.
"""

import json
import random
from pathlib import Path

import azure.ai.evaluation as foundry
from azure.ai.evaluation._evaluators._document_retrieval import DocumentRetrievalEvaluator
from azure.ai.evaluation._evaluators._task_navigation_efficiency import _TaskNavigationEfficiencyEvaluator
from pairs import make_pairs

OUTPUT = Path(__file__).parents[2] / "test/metrics/reference"
ROUGE_TYPES = ["rouge1", "rouge2", "rouge3", "rouge4", "rouge5", "rougeL"]


def text_rows(pairs):
    evaluators = {
        "f1_score": (foundry.F1ScoreEvaluator(), "f1_score"),
        "bleu_score": (foundry.BleuScoreEvaluator(), "bleu_score"),
        "gleu_score": (foundry.GleuScoreEvaluator(), "gleu_score"),
        "meteor_score": (foundry.MeteorScoreEvaluator(), "meteor_score"),
        **{name: (foundry.RougeScoreEvaluator(foundry.RougeType(name)), "rouge_score") for name in ROUGE_TYPES},
    }
    for group, response, ground_truth in pairs:
        inputs = {"response": response, "ground_truth": ground_truth}
        scores = {name: round(evaluate(**inputs)[key], 9) for name, (evaluate, key) in evaluators.items()}
        yield {"group": group, **inputs, "expected": scores}


def retrieval_rows(rng):
    ids = list("abcdefgh")
    for _ in range(100):
        inputs = {
            "retrieval_ground_truth": [
                {"document_id": id, "query_relevance_label": rng.randint(0, 4)} for id in rng.sample(ids, rng.randint(1, 6))
            ],
            "retrieved_documents": [
                {"document_id": id, "relevance_score": rng.randint(0, 9) / 10} for id in rng.choices(ids, k=rng.randint(1, 6))
            ],
        }
        metrics = DocumentRetrievalEvaluator()(**inputs)["document_retrieval_properties"]
        verdicts = ("_result", "_passed", "_threshold", "_higher_is_better")
        yield {**inputs, "expected": {name: round(value, 9) for name, value in metrics.items() if not name.endswith(verdicts)}}


def navigation_rows(rng):
    tools = ["search", "read", "book"]
    for _ in range(100):
        mode = rng.choice(["exact_match", "in_order_match", "any_order_match"])
        plan = rng.choices(tools, k=rng.randint(1, 3))
        taken = list(plan)
        if rng.random() < 0.5:
            taken.insert(rng.randint(0, len(taken)), rng.choice(tools))
        if rng.random() < 0.4:
            taken = rng.sample(taken, rng.randint(1, len(taken)))
        calls = [
            {"type": "tool_call", "tool_call_id": str(index), "name": name, "arguments": {"n": rng.choice([1, 1, 1, "1", 2])}}
            for index, name in enumerate(taken)
        ]
        actions = [{"role": "assistant", "content": calls}]
        expected = (plan, {name: {"n": "1"} for name in plan}) if rng.random() < 0.4 else plan
        result = _TaskNavigationEfficiencyEvaluator(matching_mode=mode)(response=actions, ground_truth=expected)
        parts = {name: round(value, 9) for name, value in result["task_navigation_efficiency_properties"].items()}
        scores = {"score": result["task_navigation_efficiency_score"], **parts}
        yield {"matching_mode": mode, "actions": actions, "expected_actions": expected, "expected": scores}


if __name__ == "__main__":
    OUTPUT.mkdir(exist_ok=True)
    files = {"text": text_rows(make_pairs()), "retrieval": retrieval_rows(random.Random(2)), "navigation": navigation_rows(random.Random(3))}
    for name, rows in files.items():
        lines = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows]
        (OUTPUT / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
