"""Turns an entailment model that has only safetensors into a folder for `turnmark models pull entailment --from`.

    pip install torch 'transformers<5' onnx onnxruntime
    python scripts/models/export_onnx.py cross-encoder/nli-deberta-v3-xsmall FOLDER
"""

import os
import sys
import tempfile
from pathlib import Path

# ONNX Runtime reports usage to Microsoft unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModelForSequenceClassification, AutoTokenizer

source, folder = sys.argv[1], Path(sys.argv[2])
tokenizer = AutoTokenizer.from_pretrained(source)
model = AutoModelForSequenceClassification.from_pretrained(source).eval()
tokenizer.save_pretrained(folder)
model.config.save_pretrained(folder)

names = ["input_ids", "attention_mask"]
sample = tokenizer(["A premise.", "A longer premise."], ["A claim.", "A claim."], padding=True, return_tensors="pt")
with tempfile.TemporaryDirectory() as scratch:
    full = Path(scratch) / "model.onnx"
    torch.onnx.export(
        model,
        tuple(sample[name] for name in names),
        full,
        input_names=names,
        output_names=["logits"],
        dynamic_axes={**{name: {0: "batch", 1: "token"} for name in names}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    quantize_dynamic(full, folder / "model_quantized.onnx", weight_type=QuantType.QInt8, per_channel=True)
