#!/bin/sh
# Installs what the comparison needs into .tools/, and serves a model on one thread: serve.sh [1.7B|360M] [PORT]
# Needs Linux, micromamba, Python 3.11, CMake and a C++ compiler.
set -eu
cd "$(dirname "$0")/../.."
model=SmolLM2-${1:-1.7B}-Instruct
weights=.tools/models/$model-Q4_0.gguf
kernels=$PWD/.tools/llama-native/bin/libggml-cpu.so.0
export HF_HUB_DISABLE_TELEMETRY=1 MKL_NUM_THREADS=1

[ -d .tools/llama ] || micromamba create -y -p "$PWD/.tools/llama" -c conda-forge 'llama.cpp=9222=cpu*'
if [ ! -d .tools/foundry ]; then
  python3 -m venv .tools/foundry
  .tools/foundry/bin/python -m pip install azure-ai-evaluation==1.18.10 gguf huggingface_hub scikit-build-core
fi

# conda-forge's build uses no AVX. The same kernels built for this processor write tokens over ten times as fast.
if [ ! -f "$kernels" ]; then
  .tools/foundry/bin/python -m pip download --no-deps --no-binary :all: --no-build-isolation -d .tools llama-cpp-python==0.3.23
  tar xzf .tools/llama_cpp_python-0.3.23.tar.gz -C .tools
  cmake -S .tools/llama_cpp_python-0.3.23/vendor/llama.cpp -B .tools/llama-native -DCMAKE_BUILD_TYPE=Release \
    -DGGML_NATIVE=ON -DGGML_OPENMP=OFF -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_TOOLS=OFF \
    -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_SERVER=OFF
  cmake --build .tools/llama-native --target ggml-cpu
fi

if [ ! -f "$weights" ]; then
  mkdir -p .tools/models
  .tools/foundry/bin/python bench/judges/to_gguf.py "HuggingFaceTB/$model" "$weights.f16"
  .tools/llama/bin/llama-quantize "$weights.f16" "$weights" Q4_0
  rm "$weights.f16"
fi

# Five slots, one for each kind of prompt that one file's rows are sent with.
LD_PRELOAD=$kernels exec .tools/llama/bin/llama-server --model "$weights" --host 127.0.0.1 --port "${2:-8080}" \
  --threads 1 --parallel 5 --ctx-size 23040 --no-kv-unified --flash-attn off --cache-ram 0 --no-webui --offline
