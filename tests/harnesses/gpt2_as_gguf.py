"""Fetches DistilGPT2 (by Hugging Face, Apache-2.0) and writes it as llama.cpp reads it."""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


def fetch(name):
    return Path(hf_hub_download("distilbert/distilgpt2", name))


config = json.loads(fetch("config.json").read_text())
vocabulary = json.loads(fetch("vocab.json").read_text())
writer = gguf.GGUFWriter(sys.argv[1], "gpt2")
writer.add_block_count(config["n_layer"])
writer.add_context_length(config["n_ctx"])
writer.add_embedding_length(config["n_embd"])
writer.add_feed_forward_length(4 * config["n_embd"])
writer.add_head_count(config["n_head"])
writer.add_layer_norm_eps(config["layer_norm_epsilon"])
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("gpt-2")
writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
writer.add_token_merges(fetch("merges.txt").read_text().splitlines()[1:])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
for name, weights in load_file(fetch("model.safetensors")).items():
    if not name.endswith((".attn.bias", ".attn.masked_bias")):
        # GPT-2 keeps the matrices of its layers transposed.
        matrix = weights.T.copy() if ".h." in name and weights.ndim == 2 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), matrix)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
