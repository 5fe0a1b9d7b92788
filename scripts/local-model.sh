#!/usr/bin/env bash
# Takes a small model from its Hugging Face name to an OpenAI-compatible server
# on loopback, so that policy-manager can be tried without an API key.
set -euo pipefail

model=HuggingFaceTB/SmolLM2-1.7B-Instruct
port=8089
dir=${XDG_CACHE_HOME:-$HOME/.cache}/policy-manager/local-model
readonly model_alias=smollm2

usage() {
  cat <<USAGE
Usage: ${0##*/} [MODEL] [--port PORT] [--dir DIR]

Download a model from huggingface.co, quantise it and serve it on 127.0.0.1
under the name "$model_alias". Ctrl-C stops the server.

  MODEL        a Hugging Face model with safetensors weights
               (default: $model)
  --port PORT  the port to serve on (default: $port)
  --dir DIR    where the tools and the model are kept
               (default: $dir)
  -h, --help   show this help

Needs curl and one of micromamba, mamba or conda. With the default model the
first run needs about 15 GB of disk and keeps about 3 GB; delete DIR to get it
back. Finished stages are skipped, so after an interruption just run it again.
USAGE
}

# Progress goes to stderr, which leaves stdout for the lines worth copying.
say() { printf '==> [%ds] %s\n' "$SECONDS" "$*" >&2; }
die() {
  printf 'error: %s\n' "$1" >&2
  exit "${2:-1}"
}

named=
while (($#)); do
  case $1 in
    -h | --help) usage; exit 0 ;;
    --port=* | --dir=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --port | --dir)
      [[ -n ${2:-} && $2 != -* ]] || die "$1 needs a value; see --help" 2
      if [[ $1 == --port ]]; then port=$2; else dir=$2; fi
      shift 2
      ;;
    -*) die "unknown option '$1'; see --help" 2 ;;
    *)
      [[ -z $named ]] || die "expected one model name, but also got '$1'" 2
      model=$1 named=1
      shift
      ;;
  esac
done

if [[ ! $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port > 65535)); then
  die "--port must be a number from 1 to 65535, not '$port'" 2
fi
# The name becomes part of a path that is later deleted, so ".." must not pass.
[[ $model =~ ^[A-Za-z0-9][A-Za-z0-9._-]*/[A-Za-z0-9][A-Za-z0-9._-]*$ ]] ||
  die "'$model' is not a Hugging Face model name of the form OWNER/NAME" 2
command -v curl >/dev/null || die "curl is missing; install it and run this again"

[[ $dir == /* ]] || dir=$PWD/$dir
tools=$dir/conda-tools
gguf=$dir/${model/\//--}.Q8_0.gguf
work=$dir/${model/\//--}.work
converted=$work/converted.gguf

child='' ollama_pid='' scratch=''

stop() {
  [[ -n $1 ]] || return 0
  kill "$1" 2>/dev/null || true
  wait "$1" 2>/dev/null || true
}
cleanup() {
  stop "$child"
  stop "$ollama_pid"
  [[ -z $scratch ]] || rm -rf "$scratch"
}
trap cleanup EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

# Bash holds a trap back until a foreground command ends, but breaks out of
# `wait` at once, so anything slow runs as a child that is waited for.
run() {
  local status=0
  "$@" >&2 &
  child=$!
  wait "$child" || status=$?
  child=
  return "$status"
}

# Without this, another program's answer could be taken for our server's.
require_free_port() {
  if (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
    die "port $port is in use; stop what is using it, or pass another --port"
  fi
}

# Has no deadline, because loading time depends on the machine; fails only if
# the process exits.
await_server() {
  local pid=$1 path=$2
  until curl -fs --noproxy '*' --max-time 2 -o /dev/null "http://127.0.0.1:$port$path"; do
    kill -0 "$pid" 2>/dev/null || return 1
    sleep 0.5
  done
}

install_tools() {
  local installer build=''
  installer=$(type -P micromamba || type -P mamba || type -P conda) ||
    installer=${MAMBA_EXE:-${CONDA_EXE:-}}
  [[ -n $installer ]] || die "found none of micromamba, mamba or conda. Install micromamba
(https://mamba.readthedocs.io, or 'brew install micromamba') and run this again."
  # On Linux the solver could otherwise pick gigabytes of CUDA libraries.
  [[ $(uname -s) != Linux ]] || build='=cpu*'

  say "Installing ollama, llama.cpp and the Hugging Face client from conda-forge"
  # An environment cannot be renamed into place, so a marker says it is whole.
  rm -rf "$tools"
  # Ollama is pinned because convert_weights depends on how it stores a model.
  run "$installer" create --yes --quiet --prefix "$tools" \
    --override-channels --channel conda-forge \
    "ollama=0.24.0$build" "llama.cpp=*$build" 'huggingface_hub>=1' ||
    die "could not install the tools; see the messages above"
  touch "$tools/.complete"
}

download_weights() {
  say "Downloading $model"
  # Repositories often carry ONNX copies too, several times the size.
  run env HF_XET_CACHE="$work/xet" HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1 \
    "$tools/bin/hf" download "$model" --local-dir "$work/weights" \
    --include 'model*.safetensors*' --include '*config.json' \
    --include 'tokenizer*' --include '*tokens*.json' ||
    die "could not download $model; check the name and the connection, then run this again"
  # The client can succeed with nothing fetched, such as when it is offline.
  local weights=("$work"/weights/model*.safetensors)
  [[ -f ${weights[0]} && -f $work/weights/config.json ]] ||
    die "got no safetensors weights for $model; check the name and the connection"
  touch "$work/downloaded"
}

# Ollama does this step because llama.cpp's own converter needs PyTorch.
convert_weights() {
  say "Converting the weights to GGUF, which takes a few minutes"
  # Its own HOME and store keep it clear of any Ollama the user already has.
  # It borrows the serving port, which has to be free anyway.
  local ollama=(env HOME="$scratch" TMPDIR="$scratch" OLLAMA_MODELS="$scratch/models"
    OLLAMA_HOST="127.0.0.1:$port" OLLAMA_NO_CLOUD=1 "$tools/bin/ollama")
  local log=$work/ollama.log blob
  require_free_port
  "${ollama[@]}" serve >"$log" 2>&1 &
  ollama_pid=$!
  await_server "$ollama_pid" /api/version || die "ollama did not start; see $log"

  echo 'FROM ./weights' >"$work/Modelfile"
  # Its progress bars redraw even without a terminal, and would flood a log.
  run "${ollama[@]}" create converted -f "$work/Modelfile" 2>"$scratch/create.log" ||
    die "could not convert $model: $(tail -n 1 "$scratch/create.log") (see $log)"
  blob=$("${ollama[@]}" show --modelfile converted | sed -n 's/^FROM //p')
  [[ -f $blob ]] || die "ollama did not name the converted file; see $log"
  stop "$ollama_pid"
  ollama_pid=
  mv "$blob" "$converted"
  rm -rf "$scratch/models"
}

quantise() {
  say "Quantising to Q8_0"
  local command=("$tools/bin/llama-quantize") log=$work/quantise.log
  # Ollama records the wrong pre-tokenizer for these models, so text would be
  # split differently than in training. Other families must not get SmolLM's.
  case $model in
    */[Ss]mol[Ll][Mm]-* | */[Ss]mol[Ll][Mm]2-*)
      command+=(--override-kv tokenizer.ggml.pre=str:smollm)
      ;;
    *) say "Not a SmolLM or SmolLM2 model, so keeping the pre-tokenizer that Ollama chose" ;;
  esac
  run "${command[@]}" "$converted" "$scratch/quantised.gguf" Q8_0 2>"$log" ||
    die "could not quantise $model; see $log"
  mv "$scratch/quantised.gguf" "$gguf"
}

serve() {
  say "Starting the server"
  require_free_port
  "$tools/bin/llama-server" --model "$gguf" --alias "$model_alias" --jinja \
    --host 127.0.0.1 --port "$port" --ctx-size 8192 --parallel 1 >&2 &
  child=$!
  await_server "$child" /health || die "llama-server did not start; see the messages above"

  say "Serving $model; Ctrl-C stops it. Put this in policy-manager.toml:"
  cat <<CONFIG

[model]
provider = "openai-compatible"
name = "$model_alias"
base_url = "http://127.0.0.1:$port/v1"

# Small models want \`mode = "constants"\` in game.toml.
CONFIG
  local status=0
  wait "$child" || status=$?
  child=
  return "$status"
}

# Checked first as well, so that a taken port does not cost a long download.
require_free_port
mkdir -p "$dir"
[[ -f $tools/.complete ]] || install_tools
if [[ ! -f $gguf ]]; then
  # Results are written here and renamed once whole, so that an interrupted
  # stage never leaves a file that looks finished.
  mkdir -p "$work"
  scratch=$(mktemp -d "$work/partial.XXXXXX")
  if [[ ! -f $converted ]]; then
    [[ -f $work/downloaded ]] || download_weights
    convert_weights
  fi
  quantise
fi
rm -rf "$work"
serve
