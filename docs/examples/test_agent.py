import json
import os
import urllib.error
import urllib.request

from agent import answer  # Your own code: answer(question) gives the reply and the documents that it used.


def assert_evals(row, *evaluators):
    request = urllib.request.Request(
        os.environ.get("TURNMARK_URL", "http://127.0.0.1:4380") + "/api/v1/evaluate",
        json.dumps({"row": row, "evaluators": evaluators}).encode(),
        {"Content-Type": "application/json"},
    )
    if token := os.environ.get("TURNMARK_ADMIN_TOKEN"):
        request.add_header("Authorization", f"Bearer {token}")
    try:
        with urllib.request.urlopen(request, timeout=300) as reply:
            result = json.load(reply)
    except urllib.error.HTTPError as refusal:
        raise RuntimeError(refusal.read().decode()) from None
    assert result["passed"], result["summary"]


def test_loan_limit():
    query = "How many packets may I borrow?"
    response, documents = answer(query)
    assert_evals({"query": query, "response": response, "context": documents}, "claims_supported", "relevance")
