"""Whether each extra loss can tell a right question from a wrong one, and how hard it pulls on the generator."""

import argparse
import tempfile

import torch

import hf_cbqg
from hf_cbqg.loading import load_model
from hf_cbqg.training.batching import TokenizedPairs, collate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("--model", required=True, help="A question generator.")
parser.add_argument("--reconstructor", required=True)
parser.add_argument("--batches", type=int, default=4)
options = parser.parse_args()

rows = hf_cbqg.load_pairs(options.data)["validation"].to_list()[: 16 * options.batches]
(model, tokenizer), (answerer, _) = load_model(options.model), load_model(options.reconstructor)


def batches(pairs, args):
    examples = TokenizedPairs(pairs, tokenizer, args).examples
    for first in range(0, len(examples), 16):
        yield {name: value.to(args.device) for name, value in collate(examples[first : first + 16]).items()}


def loss_and_gradient(name, network, pairs, **settings):
    """The mean loss, and the mean norm of its gradient before any weight, with dropout off."""
    weights = {f"{other}_weight": float(other == name) for other in ("generation", "contrastive", "reconstruction")}
    with tempfile.TemporaryDirectory() as folder:
        args = hf_cbqg.CBQGTrainingArguments(folder, **weights, **settings)
        reconstructor = answerer if name == "reconstruction" else None
        trainer = hf_cbqg.CBQGTrainer(network, args, reconstructor=reconstructor, processing_class=tokenizer)
        figures = []
        for batch in batches(pairs, args):
            network.zero_grad()
            (loss := trainer.compute_loss(network, batch)).backward()
            norm = torch.nn.utils.get_total_norm([one.grad for one in network.parameters() if one.grad is not None])
            figures.append([loss.item(), norm.item()])
    return "loss {:.3f}, gradient {:.2g}".format(*torch.tensor(figures).mean(0))


print("question:", loss_and_gradient("generation", model, rows))
for pooling in "first", "mean":
    print(f"contrastive, {pooling}:", loss_and_gradient("contrastive", model, rows, contrastive_pooling=pooling))
print("reconstruction:", loss_and_gradient("reconstruction", model, rows))
wrong = [row | {"question": other["question"]} for row, other in zip(rows, rows[1:] + rows[:1], strict=True)]
for label, pairs in ("its own question", rows), ("another's", wrong):
    print(f"reconstructor, from {label}:", loss_and_gradient("generation", answerer, pairs, direction="answer"))
with torch.no_grad():
    inputs = tokenizer([row["answer"] for row in rows[:16]], padding=True, truncation=True, max_length=256)
    first = model.model.encoder(**inputs.convert_to_tensors("pt").to(model.device)).last_hidden_state[:, 0]
    print(f"least cosine of first-token states: {torch.cosine_similarity(first[:, None], first, dim=-1).min():.5f}")
