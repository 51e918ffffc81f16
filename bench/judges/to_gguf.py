"""Downloads a SmolLM2 model and writes it as a 16-bit GGUF file: to_gguf.py MODEL OUTPUT.

conda-forge's llama.cpp comes without the project's converter, which would also need PyTorch.
"""

import json
import sys

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

name, output = sys.argv[1:]


def read_json(file):
    with open(hf_hub_download(name, file), encoding="utf-8") as stream:
        return json.load(stream)


def read_tensors():
    raw = np.memmap(hf_hub_download(name, "model.safetensors"), mode="r")
    start = 8 + int(raw[:8].view("<u8")[0])
    for key, entry in json.loads(bytes(raw[8:start])).items():
        if key != "__metadata__":
            assert entry["dtype"] == "BF16", f"{key} is {entry['dtype']}"
            begin, end = entry["data_offsets"]
            upper_halves = raw[start + begin : start + end].view("<u2")
            yield key, (upper_halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


config = read_json("config.json")
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
writer = gguf.GGUFWriter(output, "llama", use_temp_file=True)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

tokenizer = read_json("tokenizer.json")
vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(vocabulary)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in vocabulary])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(read_json("tokenizer_config.json")["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for key, tensor in read_tensors():
    if count := heads.get(key.split(".")[-2]):
        # llama.cpp rotates neighbouring pairs of a head's dimensions; the checkpoint pairs its two halves.
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), tensor.astype("<f2" if tensor.ndim == 2 else "<f4"))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
