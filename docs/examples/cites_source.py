"""Scores the share of an answer's [n] citations that point at a retrieved document."""

import json
import re
import sys


def evaluate(item, parameters):
    if not item["context"]:
        return {"skip": "Nothing was retrieved."}
    cited = [int(number) for number in re.findall(r"\[(\d+)\]", item["response"])]
    if len(cited) < parameters.get("min_citations", 1):
        return {"score": 0, "explanation": "The answer has too few citations."}
    valid = sum(1 <= number <= len(item["context"]) for number in cited)
    return {"score": valid / len(cited) if cited else 1, "explanation": f"{valid} of {len(cited)} citations exist."}


for line in sys.stdin:
    request = json.loads(line)
    try:
        reply = evaluate(request["item"], request["parameters"])
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps({"id": request["id"], **reply}), flush=True)
