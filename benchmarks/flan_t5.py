"""ROUGE-L of the packaged model against flan-t5-base with the best of a few prompts, on data that it never saw."""

import argparse
import tempfile

import ctranslate2
import joblib
from transformers import AutoTokenizer

import hf_cbqg
from hf_cbqg.data.pairs import load_split
from hf_cbqg.evaluation.intervals import summary
from hf_cbqg.evaluation.rouge import ROUGE_NAMES, rouge_by_pair

PEER = "google/flan-t5-base"
PROMPTS = (
    "Generate a question for this answer: {}",
    "Answer: {}\nWhat was the question?",
    "Write the question that the following text answers.\n\n{}",
    "{}\n\nAsk a question about this article.",
)
# The prompt is chosen on the first of the very pairs that are scored, which favours the peer.
CHOSEN_ON = 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", nargs="+")
parser.add_argument("--pairs", type=int, help="Score only the first so many pairs of each file.")
parser.add_argument("--cache", help="A folder in which to keep the peer's scores for the next run.")
options = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(PEER)
with tempfile.TemporaryDirectory() as folder:
    ctranslate2.converters.TransformersConverter(PEER).convert(folder, quantization="int8", force=True)
    peer = ctranslate2.Translator(folder, inter_threads=2, intra_threads=1)


@joblib.Memory(options.cache, verbose=0).cache
def peer_scores(prompt, pairs):
    answers = [tokenizer.convert_tokens_to_string(tokenizer.tokenize(pair["answer"])[:256]) for pair in pairs]
    sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(prompt.format(answer))) for answer in answers]
    results = peer.translate_batch(sources, beam_size=4, max_batch_size=16, max_decoding_length=48)
    written = [tokenizer.convert_tokens_to_string(result.hypotheses[0]) for result in results]
    return rouge_by_pair(written, [pair["question"] for pair in pairs])


generator = hf_cbqg.load_generator()
for data in options.data:
    pairs = load_split(data, "all")[: options.pairs]
    prompt = max(PROMPTS, key=lambda prompt: peer_scores(prompt, pairs[:CHOSEN_ON])[:, 2].mean())
    ours = rouge_by_pair(
        generator.writer.best([pair["answer"] for pair in pairs]), [pair["question"] for pair in pairs]
    )
    theirs = peer_scores(prompt, pairs)
    print(f"{data}: {len(pairs)} pairs, prompt {prompt!r}")
    for name, by_pair in ("ours", ours), (PEER, theirs), ("difference", ours - theirs):
        scores = summary(by_pair, ROUGE_NAMES)
        print(
            "  {}: {:.1f} ({:.1f} to {:.1f})".format(name, scores["rougeL"], *scores["intervals"]["rougeL"]), flush=True
        )
